"""Finds uv's settings: its command line and variables, then the project's, the user's and the system's files."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gpucheck.config import reporter, viewpoint
from gpucheck.config.configuration import is_switched_on, is_true
from gpucheck.config.viewpoint import TextFile
from gpucheck.data.tables import table
from gpucheck.errors import InputError
from gpucheck.model.request import Request
from gpucheck.net.urls import is_remote, to_url
from gpucheck.parsing import Table, expecting, parse_toml
from gpucheck.text import with_safe_logins

_TEXTS = (
    "index-url",
    "index-strategy",
    "torch-backend",
    "prerelease",
    "keyring-provider",
    "exclude-newer",
    "resolution",
    "fork-strategy",
)
_ADDED = ("extra-index-url", "find-links")
_BUILD_SWITCHES = ("no-build", "no-binary")
_BUILD_LISTS = ("no-build-package", "no-binary-package")


class Layer(NamedTuple):
    """The settings that one place gives, spelled as a file spells them."""

    path: str | None  # None for the command line and the variables
    settings: Table
    own_places: frozenset[str] = frozenset()  # those of gpucheck's options, which are on this machine

    @property
    def folder(self) -> Path | None:
        """The folder that its relative paths start from; None for the working folder."""
        return viewpoint.current().folder_of(self.path) if self.path else None

    def url(self, place: str) -> str:
        if is_remote(place) or place in self.own_places:
            return to_url(place)
        return viewpoint.current().url(place, self.folder)

    @property
    def place(self) -> str:
        return self.path or "the environment"


def of_command(request: Request, *, is_project: bool) -> Layer:
    """Return the options and the `UV_*` variables. An option replaces its variable, but for `_BUILD_LISTS`."""
    options: Table = {
        "index-url": request.index_url,
        "extra-index-url": list(request.extra_index_url),
        "find-links": list(request.find_links),
        "no-index": request.no_index,
        "no-deps": request.no_deps,
        "prerelease": "allow" if request.pre else None,
        "only-binary": [":all:"] if request.only_binary else None,
        "no-build-isolation": request.no_build_isolation,
    }
    variables = _variables(is_project=is_project)
    settings = variables | {name: value for name, value in options.items() if value}
    line = viewpoint.current().uv_settings
    # gpucheck's options stand in for configuration, to which a line's lists add.
    settings |= line | {name: line[name] + options[name] for name in _ADDED if line.get(name) and options[name]}
    settings |= {name: variables[name] + line[name] for name in _BUILD_LISTS if name in variables and name in line}
    if indexes := settings.pop("default-index", []) + settings.get("index", []):
        settings["index"] = indexes
    return Layer(None, settings, frozenset([request.index_url or "", *request.extra_index_url, *request.find_links]))


def of_files(project_folder: Path | None) -> Iterator[Layer]:
    """Yield the files' layers, the strongest first."""
    if named := viewpoint.variable("UV_CONFIG_FILE"):
        if (file := viewpoint.current().included(named)) is None:
            raise InputError(f"{named}: No such file or directory")
        yield _of_user(file)
    elif not is_switched_on("UV_NO_CONFIG"):
        if nearest := _nearest(project_folder):
            yield nearest
        yield from map(_of_user, _user_and_system_files())


def of_pyproject(path: Path) -> Layer | None:
    """Return the `[tool.uv]` of a pyproject.toml, if it has one."""
    return _tool_table(viewpoint.current().file(path.name, path.parent))


def _tool_table(file: TextFile | None) -> Layer | None:
    if file is None or "uv" not in file.text:
        return None
    with expecting(file.name, "uv configuration"):
        settings = parse_toml(file.text, file.name).get("tool", {}).get("uv")
        return None if settings is None else Layer(file.name, {**settings})


def variable_name(text: str) -> str:
    return re.sub(r"[^A-Z0-9]", "_", text.upper())


def _variables(*, is_project: bool) -> Table:
    def variable(setting: str) -> str:
        return with_safe_logins(viewpoint.variable(f"UV_{variable_name(setting)}")).strip()

    switches = _BUILD_SWITCHES if is_project else ("require-hashes",)
    can_switch_off = ("offline",) if is_project else ("offline", *_BUILD_SWITCHES)
    values: Table = {name: variable(name) for name in _TEXTS}
    values |= {name: variable(name).split() for name in ("extra-index-url", "no-sources-package", *_BUILD_LISTS)}
    values |= {name: is_true(variable(name)) for name in ("no-sources", "no-build-isolation", *switches)}
    values |= {
        "default-index": [index_table(text) | {"default": True} for text in variable("default-index").split()],
        "index": [index_table(text) for text in variable("index").split()],
        "proxy-index": [_proxy(index_table(text)) for text in variable("proxy-index").split()],
        "find-links": [place.strip() for place in variable("find-links").split(",") if place.strip()],
        "allow-insecure-host": variable("insecure-host").split(),
    }
    stated = {name: is_true(variable(name)) for name in can_switch_off if variable(name)}
    return {name: value for name, value in values.items() if value} | stated


def index_table(text: str) -> Table:
    named = re.fullmatch(r"([\w.-]+)=(.+)", text)
    return {"name": named[1], "url": named[2]} if named else {"url": text}


def _proxy(index: Table) -> Table:
    variable = f"UV_PROXY_INDEX_{variable_name(index.get('name', 'NAME'))}_PROXY_FOR"
    if not viewpoint.variable(variable):
        raise InputError(f"UV_PROXY_INDEX takes NAME=URL, and {variable} has to name the index that it stands for")
    return index | {"proxy-for": viewpoint.variable(variable)}


def _uv_toml(file: TextFile) -> Layer:
    path, settings = file.name, parse_toml(file.text, file.name)
    if refused := [name for name in table("installers")["uv"]["project_only"] if name in settings]:
        raise InputError(f"{path}: uv refuses {refused[0]} in a uv.toml; it belongs in pyproject.toml")
    return Layer(path, settings)


def _of_user(file: TextFile) -> Layer:
    """Return the layer of a uv.toml that belongs to no project."""
    layer = _uv_toml(file)
    if not viewpoint.current().is_host:
        return layer
    with expecting(layer.place, "uv configuration"):
        of_pip = {"pip": reporter.settings({**layer.settings["pip"]})} if "pip" in layer.settings else {}
    return layer._replace(settings=reporter.settings(layer.settings) | of_pip)


def _nearest(folder: Path | None) -> Layer | None:
    """Return the nearest uv.toml, or pyproject.toml with settings for uv."""
    view = viewpoint.current()
    for parent in view.upwards(folder):
        if file := view.file(Path(parent, "uv.toml").as_posix()):
            return _uv_toml(file)
        with suppress(InputError):  # uv passes over a pyproject.toml that it cannot parse.
            if layer := _tool_table(view.file(Path(parent, "pyproject.toml").as_posix())):
                return layer
    return None


def _user_and_system_files() -> list[TextFile]:
    view = viewpoint.current()
    env = view.variables
    if view.system == "win32":
        user, systems = env.get("APPDATA", ""), [env.get("PROGRAMDATA", "")]
    else:
        user = env.get("XDG_CONFIG_HOME") or "~/.config"
        systems = [*(env.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]

    def present(*folders: str) -> list[TextFile]:
        return list(filter(None, (view.file(Path(folder, "uv/uv.toml").as_posix()) for folder in folders)))

    return present(user) + ([] if is_switched_on("UV_NO_SYSTEM_CONFIG") else present(*systems)[:1])
