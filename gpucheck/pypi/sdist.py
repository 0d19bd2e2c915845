"""What an sdist would need to build, from its listing and static metadata. It is never built."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from gpucheck.binary.store import Store
from gpucheck.binary.zips import Zip
from gpucheck.errors import Unreadable
from gpucheck.model.artifact import Artifact
from gpucheck.net.files import File, blocks
from gpucheck.pypi import metadata
from gpucheck.pypi.metadata import MAX_METADATA_BYTES, Metadata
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
_READ = ("PKG-INFO", "pyproject.toml", "setup.py")


class Source(NamedTuple):
    metadata: Metadata
    tools: tuple[str, ...] = ()  # empty for pure Python
    evidence: str = ""
    is_stub: bool = False  # its build downloads the real wheel


def of_file(store: Store, artifact: Artifact) -> Source:
    stored = store.remembered("sdists", artifact, lambda: _read(store.download(artifact, MAX_SDIST_BYTES)))
    return Source(metadata.restored(stored[0]), tuple(stored[1]), *stored[2:])


def _read(file: File) -> Source:
    paths, texts = [], {}
    for path, content in _entries(file):
        paths.append(path)
        if content is not None:
            texts[path] = content.decode(errors="replace")
    if not paths:
        raise Unreadable(file.name, "the archive is empty")
    pyproject: dict[str, Any] = {}
    with suppress(ValueError, RecursionError):
        pyproject = tomllib.loads(texts.get("pyproject.toml", ""))
    build_system = pyproject.get("build-system")
    backend = str(build_system.get("build-backend", "") if isinstance(build_system, dict) else "").partition(".")[0]
    found = _static_metadata(texts.get("PKG-INFO", ""), pyproject.get("project"))
    if backend == "wheel_stub":
        return Source(found, evidence="its build backend is wheel_stub", is_stub=True)
    tools = {} if backend in _PURE_BACKENDS else native_tools(paths)
    if backend in _TOOLS_BY_BACKEND and not tools:
        tools[_TOOLS_BY_BACKEND[backend]] = f"its build backend is {backend}"
    if re.search(
        r"^[^#\n]*\b(ext_modules|cffi_modules)\s*=(?!\s*(\[\s*\]|None))", texts.get("setup.py", ""), re.MULTILINE
    ):
        tools = tools or {"cc": "its setup.py declares extension modules"}
    return Source(found, tuple(tools), next(iter(tools.values()), ""))


def native_tools(paths: Iterable[str]) -> dict[str, str]:
    """Each tool that these sources call for, with one file that shows it."""
    by_suffix = {path.rpartition(".")[2].lower(): path for path in paths if "." in path and not _NOT_BUILT.search(path)}
    return {
        tool: f"it holds {by_suffix[suffix]}"
        for tool, suffixes in _TOOLS_BY_SUFFIX.items()
        for suffix in suffixes
        if suffix in by_suffix
    }


def _entries(file: File) -> Iterator[tuple[str, bytes | None]]:
    """Paths below the top folder, with the content of the few files that are read."""

    def inner(path: str) -> str:
        return path.partition("/")[2] or path

    if file.read(0, min(2, file.size)) == b"PK":
        archive = Zip(file)
        for entry in archive.members:
            yield (inner(entry.path), archive.read(entry, MAX_METADATA_BYTES) if inner(entry.path) in _READ else None)
        return
    from gpucheck.binary import tars

    for member in tars.members(file.name, blocks(file, 0, file.size), file.size):
        is_read = inner(member.path) in _READ and member.size <= MAX_METADATA_BYTES
        yield inner(member.path), b"".join(member.chunks) if is_read else None


def _static_metadata(pkg_info: str, project: object) -> Metadata:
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
