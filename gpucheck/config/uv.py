"""uv's configuration: its variables, then the project's, the user's and the system's files."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from packaging.utils import canonicalize_name

from gpucheck.config import cutoff
from gpucheck.config.pip import number
from gpucheck.errors import InputError
from gpucheck.model.location import Location
from gpucheck.model.sources import Limits, Sources
from gpucheck.net.settings import HttpSettings
from gpucheck.net.urls import to_url
from gpucheck.parsing import as_list, as_text, as_texts, expecting, parse_toml, read_text

_STRATEGIES = ("first-index", "unsafe-first-match", "unsafe-best-match")
_TRUE = ("1", "true", "yes", "on")


def load(project_folder: Path, *, is_project: bool, direct: Iterable[str]) -> tuple[Sources, HttpSettings, Limits]:
    """The `pip` table is for `uv pip`, and not for a project. `direct` names what the user asks for."""
    sources = Sources(ignores_python_caps=True, one_hash_requires_all=False)
    scalars: dict[str, Any] = {}
    texts: dict[str, list[tuple[str, Location]]] = {"constraint": [], "override": []}
    for path, layer in [(Path("the environment"), _variables()), *_files(project_folder)]:
        with expecting(path, "uv configuration"):
            layer = layer if is_project else layer | layer.get("pip", {})
            scalars = layer | scalars
            _add_indexes(sources, layer, path.parent)
            _add_choices(sources, layer)
            for kind, found in texts.items():
                found += ((text, Location(str(path))) for text in as_texts(layer.get(f"{kind}-dependencies")))
    sources.strategy = scalars.get("index-strategy", _STRATEGIES[0])
    if sources.strategy not in _STRATEGIES:
        raise InputError(f"uv's index-strategy is {sources.strategy}; expected one of {', '.join(_STRATEGIES)}")
    sources.lowest = {"lowest": {":all:"}, "lowest-direct": set(direct)}.get(str(scalars.get("resolution")), set())
    sources.torch_backend = scalars.get("torch-backend") and str(scalars["torch-backend"])
    for option in ("no-index", "no-deps", "require-hashes"):
        if scalars.get(option) is True:
            sources.apply(option, "")
    if scalars.get("prerelease") in ("allow", "disallow"):
        sources.apply("pre" if scalars["prerelease"] == "allow" else "only-final", ":all:")
    env = os.environ
    settings = HttpSettings(
        offline=scalars.get("offline") is True,
        timeout=number("UV_HTTP_TIMEOUT", env.get("UV_HTTP_TIMEOUT")) or HttpSettings().timeout,
        ca_bundle=env.get("SSL_CERT_FILE") or env.get("SSL_CERT_DIR") or None,
        client_cert=env.get("SSL_CLIENT_CERT") or None,
        keyring=scalars.get("keyring-provider") == "subprocess",
    )
    files = (env.get(name, "").split() for name in ("UV_CONSTRAINT", "UV_OVERRIDE"))
    return sources, settings, Limits(next(files), next(files), texts["constraint"], texts["override"])


def with_login(index: dict[str, Any], folder: Path) -> str:
    """An index's URL, with the login that variables give under its name."""
    url = to_url(as_text(index["url"]), folder)
    variable = "UV_INDEX_" + re.sub(r"[^A-Z0-9]", "_", as_text(index.get("name", "")).upper())
    user, password = (quote(os.environ.get(f"{variable}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD"))
    return url.replace("://", f"://{user}:{password}@", 1) if (user or password) and "@" not in url else url


def _add_indexes(sources: Sources, layer: dict[str, Any], folder: Path) -> None:
    """Called for the strongest layer first."""
    indexes = [*as_list(layer.get("index")), *({"url": url} for url in as_texts(layer.get("extra-index-url")))]
    indexes += [{"url": layer["index-url"], "default": True}] if layer.get("index-url") else []
    for index in indexes:
        url = with_login(index, folder)
        if 403 in index.get("ignore-error-codes", ()):
            sources.missing_is_403.add(url)
        if index.get("format") == "flat":
            sources.flat_indexes.add(url)
        if index.get("explicit"):
            continue
        if index.get("format") == "flat":
            sources.find_links.append(url)
        elif index.get("default"):
            sources.index_url = sources.index_url or url
        else:
            sources.extra_index_urls.append(url)
    sources.find_links += (to_url(place, folder) for place in as_texts(layer.get("find-links")))
    sources.trusted_hosts += (host.rpartition("://")[2] for host in as_texts(layer.get("allow-insecure-host")))


def _add_choices(sources: Sources, layer: dict[str, Any]) -> None:
    """Which files and dependencies count. Called for the strongest layer first."""
    for own, keys in (
        (sources.only_binary, ("no-build", "no-build-package", "only-binary")),
        (sources.no_binary, ("no-binary", "no-binary-package")),
        (sources.excluded, ("exclude-dependencies",)),
    ):
        for value in filter(None, map(layer.get, keys)):
            # An exclusion can also be a table that holds for one dependent alone.
            names = [":all:"] if value is True else (name for name in as_list(value) if isinstance(name, str))
            own.update(map(canonicalize_name, names))
    ages = {":all:": layer.get("exclude-newer"), **layer.get("exclude-newer-package", {})}
    for name, age in ages.items():
        if age is not None:
            moment = cutoff.parse("uv's exclude-newer", age, includes_the_day=True)
            sources.uploaded_before.setdefault(canonicalize_name(name), moment)
    for stated in as_list(layer.get("dependency-metadata")):
        release = (canonicalize_name(stated["name"]), as_text(stated.get("version", "")))
        sources.stated_requires.setdefault(release, tuple(as_texts(stated.get("requires-dist"))))


def _variables() -> dict[str, Any]:
    env = os.environ

    def index(text: str, *, default: bool) -> dict[str, Any]:
        named = re.fullmatch(r"([\w.-]+)=(.+)", text)
        return {"name": named[1] if named else "", "url": named[2] if named else text, "default": default}

    def variable(setting: str) -> str:
        return env.get(f"UV_{setting.upper().replace('-', '_')}", "")

    values: dict[str, Any] = {
        "index": [index(text, default=False) for text in env.get("UV_INDEX", "").split()]
        + [index(text, default=True) for text in env.get("UV_DEFAULT_INDEX", "").split()],
        "index-url": env.get("UV_INDEX_URL"),
        "extra-index-url": env.get("UV_EXTRA_INDEX_URL", "").split(),
        "find-links": env.get("UV_FIND_LINKS", "").replace(",", " ").split(),
        "allow-insecure-host": env.get("UV_INSECURE_HOST", "").split(),
    }
    for name in ("offline", "no-build", "no-binary", "require-hashes"):
        values[name] = variable(name).lower() in _TRUE
    for name in ("no-build-package", "no-binary-package"):
        values[name] = variable(name).split()
    for name in ("index-strategy", "torch-backend", "prerelease", "keyring-provider", "exclude-newer", "resolution"):
        values[name] = variable(name)
    return {key: value for key, value in values.items() if value}


def _files(project_folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    env = os.environ
    if env.get("UV_CONFIG_FILE"):
        yield _read(Path(env["UV_CONFIG_FILE"]))
        return
    if env.get("UV_NO_CONFIG", "").lower() in _TRUE:
        return
    folders = (project_folder.absolute(), *project_folder.absolute().parents)
    nearby = (folder / name for folder in folders for name in ("uv.toml", "pyproject.toml"))
    project = next((p for p in nearby if p.is_file() and (p.stem == "uv" or "tool.uv" in read_text(p))), None)
    if sys.platform == "win32":
        user, systems = env.get("APPDATA", ""), [env.get("PROGRAMDATA", "")]
    else:
        user = env.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111
        systems = [*(env.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    system = next(filter(Path.is_file, (Path(folder, "uv/uv.toml") for folder in systems)), None)
    yield from (_read(path) for path in (project, Path(user, "uv/uv.toml"), system) if path and path.is_file())


def _read(path: Path) -> tuple[Path, dict[str, Any]]:
    document = parse_toml(read_text(path), str(path))
    with expecting(path, "uv configuration"):
        return path, document.get("tool", {}).get("uv", {}) if path.name == "pyproject.toml" else document
