"""What an sdist would need to build, from its listing and static metadata. It is never built."""

import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from gpucheck.binary.store import Store
from gpucheck.errors import Unreadable
from gpucheck.model.artifact import Artifact
from gpucheck.model.problems.pypi import NativeSign
from gpucheck.net.files import File
from gpucheck.pypi import metadata, sdist_archive
from gpucheck.pypi.metadata import Metadata
from gpucheck.text import numbers

MAX_SDIST_BYTES = 32 * 10**6
_TOOLS_BY_SUFFIX = {
    "nvcc": ("cu",),
    "hipcc": ("hip",),
    "c++": ("cc", "cpp", "cxx", "cu", "hip"),
    "cc": ("c", "pyx"),
    "cargo": ("rs",),
    "fortran": ("f", "f77", "f90", "f95"),
}
_TOOLS_BY_BACKEND = {"maturin": "cargo", "scikit_build_core": "c++", "mesonpy": "cc"}
_PURE_BACKENDS = ("flit_core", "uv_build")
_NOT_BUILT = re.compile(
    r"(^|/)(tests?|testing|docs?|examples?|samples?|benchmarks?|demos?|fixtures|templates?)/", re.IGNORECASE
)
_EXTENSION_MODULES = re.compile(r"^[^#\n]*\b(ext_modules|cffi_modules)\s*=(?!\s*(\[\s*\]|None))", re.MULTILINE)
_READ = ("PKG-INFO", "pyproject.toml", "setup.py")


class Source(NamedTuple):
    """What an sdist says of itself, and what its build would take."""

    metadata: Metadata
    sign: NativeSign | None = None  # None for pure Python
    tools: tuple[str, ...] = ()
    is_stub: bool = False  # its build downloads the real wheel


def of_file(store: Store, artifact: Artifact) -> Source:
    """Read an sdist, or what the cache remembers of it. Raises FetchError."""
    stored = store.remembered("sources", artifact, lambda: _read(store.download(artifact, MAX_SDIST_BYTES)))
    found, sign, tools, is_stub = stored
    return Source(metadata.restored(found), NativeSign(*sign) if sign else None, tuple(tools), is_stub)


def _read(file: File) -> Source:
    paths, texts = [], {}
    for path, content in sdist_archive.members(file, _READ):
        paths.append(path)
        if content is not None:
            texts[path] = content.decode(errors="replace")
    if not paths:
        raise Unreadable(file.name, "the archive is empty")
    pyproject: dict[str, Any] = {}
    with suppress(ValueError, RecursionError):
        pyproject = tomllib.loads(texts.get("pyproject.toml", ""))
    found, backend = _static_metadata(texts.get("PKG-INFO", ""), pyproject.get("project")), _backend(pyproject)
    if backend == "wheel_stub":
        return Source(found, NativeSign("backend", backend), is_stub=True)
    tools = _tools(paths, backend, texts.get("setup.py", ""))
    return Source(found, next(iter(tools.values()), None), tuple(tools))


def _backend(pyproject: dict[str, Any]) -> str:
    """Return the top package of the build backend."""
    build_system = pyproject.get("build-system")
    return str(build_system.get("build-backend", "")).partition(".")[0] if isinstance(build_system, dict) else ""


def _tools(paths: Iterable[str], backend: str, setup_py: str) -> dict[str, NativeSign]:
    """Return each tool that a build calls for, with what shows it."""
    if backend not in _PURE_BACKENDS and (tools := _tools_for_sources(paths)):
        return tools
    if backend in _TOOLS_BY_BACKEND:
        return {_TOOLS_BY_BACKEND[backend]: NativeSign("backend", backend)}
    return {"cc": NativeSign("extension-modules")} if _EXTENSION_MODULES.search(setup_py) else {}


def _tools_for_sources(paths: Iterable[str]) -> dict[str, NativeSign]:
    by_suffix = {path.rpartition(".")[2].lower(): path for path in paths if "." in path and not _NOT_BUILT.search(path)}
    return {
        tool: NativeSign("source-file", by_suffix[suffix])
        for tool, suffixes in _TOOLS_BY_SUFFIX.items()
        for suffix in suffixes
        if suffix in by_suffix
    }


def _static_metadata(pkg_info: str, project: object) -> Metadata:
    """Return the metadata, with the requirements of PKG-INFO or else of `[project]` where either promises them."""
    fields = metadata.headers(pkg_info)
    found = Metadata()
    with suppress(Unreadable):
        found = metadata.parse(pkg_info, "PKG-INFO")
    # Before version 2.2, the metadata of an sdist promises nothing about that of its wheel.
    is_static = numbers(fields.get("metadata-version", [""])[0]) >= (2, 2)
    if is_static and "requires-dist" not in map(str.lower, fields.get("dynamic", ())):
        return found
    with suppress(TypeError, AttributeError):
        if isinstance(project, dict) and "dependencies" not in project.get("dynamic", ()):
            requires = [text.strip() for text in project.get("dependencies", ())]
            for extra, texts in project.get("optional-dependencies", {}).items():
                requires += (metadata.for_extra(text, extra) for text in texts)
            return found._replace(requires=tuple(requires))
    return found._replace(requires=None)
