"""Reads environment.yml, lists of conda specs or URLs, conda-lock.yml and pixi.lock."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from gpucheck.errors import InputError
from gpucheck.inputs import requirements
from gpucheck.inputs.context import Reading, check_version, locked_file
from gpucheck.model.conda_record import package_of_record, record_of_url
from gpucheck.model.location import Location
from gpucheck.model.lock import Lock, Locked, Selection
from gpucheck.model.machine import Machine
from gpucheck.model.markers import Markers
from gpucheck.model.package import Dependency, Package
from gpucheck.model.platforms import conda_subdir
from gpucheck.model.problems.inputs import SubdirNotLocked
from gpucheck.model.requirements import CondaRequirement
from gpucheck.net.urls import to_url
from gpucheck.parsing import as_list, as_text, as_texts, expecting, line_numbers, line_of
from gpucheck.pypi import metadata
from gpucheck.text import listed

Node = dict[str, Any]
_SELECTOR_WORD = re.compile(r"and|or|not|(linux|osx|win)(32|64)?|unix|x86(_64)?|arm64|aarch64|ppc64le|s390x")


class _Lines:
    """Finds the lines of a YAML list's items, which a parser loses, in the order that they are asked for."""

    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        self._next = next((n for n, line in enumerate(self._lines) if line.startswith("dependencies")), 0)

    def find(self, item: str) -> tuple[int | None, str | None]:
        """The line, and the selector in its comment."""
        for index in range(self._next, len(self._lines)):
            code, _, comment = self._lines[index].partition(" #")
            if item in code and not code.lstrip().startswith("#"):
                self._next = index + code.lstrip().startswith("-")
                selector = re.match(r"\s*\[([\w\s()]+)\]", comment)
                is_selector = selector and all(map(_SELECTOR_WORD.fullmatch, re.findall(r"\w+", selector[1])))
                return index + 1, selector[1] if selector and is_selector else None
        return None, None


def read_environment(path: str, text: str, document: Node, reading: Reading) -> None:
    wanted = reading.wanted
    lines = _Lines(text)
    with expecting(path, "environment.yml"):
        if "pip" in document:
            place = Location(path, (line_of(text, "\npip:") or 0) + 1)
            raise InputError(f"{place}: conda ignores pip here; it belongs under dependencies, as `- pip:`")
        channels = list(map(os.path.expandvars, as_texts(document.get("channels"))))
        wanted.channels += [channel for channel in channels if channel != "nodefaults"]
        wanted.no_default_channels |= "nodefaults" in channels
        if not document["dependencies"]:
            reading.empty_files.append(path)
        for item in as_list(document["dependencies"]):
            for key, value in item.items() if isinstance(item, dict) else [("", item)]:
                if key == "pip":
                    numbered = (
                        (lines.find(one)[0] or 1, line)
                        for one in as_texts(value)
                        for _, line in requirements.logical_lines(one)
                    )
                    requirements.read_lines(numbered, path, reading)
                    continue
                line, selector = lines.find(as_text(value) if isinstance(value, str) else key)
                if key and not key.startswith("sel("):
                    raise InputError(f"{Location(path, line)}: {key}: expected a conda spec or a pip section")
                wanted.conda.append(CondaRequirement(value, Location(path, line), key[4:-1] or selector))
    wanted.tool, wanted.brings_python = "conda", True


def read_list(path: str, text: str, reading: Reading) -> None:
    """With `@EXPLICIT`, package URLs; without, specs."""
    lines = list(requirements.logical_lines(text))
    wanted = reading.wanted
    wanted.tool = "conda"
    if all(line.upper() == "@EXPLICIT" for _, line in lines):
        reading.empty_files.append(path)
        return
    if all(line.upper() != "@EXPLICIT" for _, line in lines):
        wanted.conda += [CondaRequirement(line, Location(path, number)) for number, line in lines]
        return
    entries = []
    for number, line in lines:
        if line.upper() != "@EXPLICIT":
            with expecting(Location(path, number), "line of an explicit list"):
                entries.append(_conda(record_of_url(to_url(line, Path(path).parent)), Location(path, number)))
    subdirs = {
        platform for entry in entries if entry.package.artifact for platform in entry.package.artifact.name.platforms
    }
    subdirs = subdirs or set(re.findall(r"^#\s*platform:\s*(\S+)", text, re.MULTILINE))
    _add(reading, path, "conda", {subdir: lambda _: entries for subdir in subdirs or ["noarch"]})


def read_conda_lock(path: str, text: str, document: Node, reading: Reading) -> None:
    check_version(document.get("version"), 3, path, "conda-lock.yml")
    by_subdir: dict[str, list[Locked]] = {}
    with expecting(path, "conda-lock.yml"):
        nodes = as_list(document["package"])
        offered = {node.get("category", "main") for node in nodes}
        categories = {"main"} | reading.chosen("group", offered) | reading.chosen("extra", offered)
        for node, line in zip(
            nodes, [*line_numbers(text, r"^ {0,2}- (name|platform):"), *[None] * len(nodes)], strict=False
        ):
            entries, place = by_subdir.setdefault(as_text(node["platform"]), []), Location(path, line)
            if canonicalize_name(node.get("category", "main")) not in categories:
                continue
            declared = node.get("dependencies") or {}
            specs = declared if isinstance(declared, list) else [f"{name} {spec}" for name, spec in declared.items()]
            hashes = dict(node.get("hash") or {})
            if node["manager"].lower() not in ("conda", "pip"):
                raise InputError(f"{place}: the manager is {node['manager']!r}; expected conda or pip")
            if node["manager"].lower() == "conda":
                entries.append(_conda(record_of_url(node["url"]) | hashes | {"depends": specs}, place))
            else:
                requires = tuple(Dependency(canonicalize_name(spec.split()[0])) for spec in specs)
                entries.append(_wheel(node | {"hashes": hashes}, node["url"], place, requires))
    _add(reading, path, "conda", {subdir: _constant(entries) for subdir, entries in by_subdir.items()})


def read_pixi(path: str, text: str, document: Node, reading: Reading) -> None:
    check_version(document.get("version"), 7, path, "pixi.lock")
    with expecting(path, "pixi.lock"):
        environments: Node = {canonicalize_name(name): value for name, value in document["environments"].items()}
        name = next(iter(reading.chosen("environment", environments)), "default")
        if name not in environments:
            raise InputError(
                f"{path}: it has no default environment; --environment takes {listed(environments, 20, 'or')}"
            )
        start = text.find("\npackages:")
        offset = text.count("\n", 0, max(start, 0))
        lines = (line + offset for line in line_numbers(text[max(start, 0) :], r"^- "))
        records = {
            node.get("conda") or node.get("pypi") or node.get("conda_source") or node.get("url") or node.get("path"): (
                node,
                Location(path, next(lines, None)),
            )
            for node in as_list(document["packages"])
        }
        aliases = {platform["name"]: platform for platform in as_list(document.get("platforms"))}
        by_platform = dict(environments[name].get("packages") or {})

    def entries(subdir: str, machine: Machine) -> list[Locked]:
        def suits(key: str) -> bool:
            needs_cuda = any(text.startswith("__cuda") for text in aliases.get(key, {}).get("virtual-packages", ()))
            return needs_cuda == bool(machine.gpus_of("nvidia"))

        with expecting(path, "pixi.lock"):
            key = max((key for key in by_platform if aliases.get(key, {}).get("subdir", key) == subdir), key=suits)
            markers = Markers(machine)
            return [_pixi_entry(pointer, records, markers) for pointer in as_list(by_platform[key])]

    def picker(subdir: str) -> Callable[[Machine], list[Locked]]:
        return lambda machine: entries(subdir, machine)

    subdirs = (aliases.get(key, {}).get("subdir", key) for key in by_platform)
    _add(reading, path, "pixi", {subdir: picker(subdir) for subdir in subdirs})


def _pixi_entry(pointer: Node, records: Mapping[str, tuple[Node, Location]], markers: Markers) -> Locked:
    kind = next(key for key in (*pointer, "") if key in ("conda", "pypi", "conda_source", ""))
    where = pointer[kind or "conda"]
    node, place = records[where]
    if kind == "pypi":
        active = metadata.active(as_texts(node.get("requires_dist")), pointer.get("extras") or (), markers)
        hashes = {"sha256": node["sha256"]} if node.get("sha256") else {}
        return _wheel(node | {"hashes": hashes}, where, place, tuple(map(metadata.as_dependency, active)))
    if not where.endswith((".conda", ".tar.bz2")):
        package = Package(
            name=node.get("name") or where.partition("[")[0], version=node.get("version", ""), location=place
        )
        return Locked(package, source="a folder")
    return _conda(record_of_url(where) | node, place)


def _conda(record: Node, place: Location) -> Locked:
    return Locked(replace(package_of_record(record), location=place))


def _wheel(node: Node, where: str, place: Location, requires: tuple[Dependency, ...]) -> Locked:
    name = canonicalize_name(node["name"])
    package = Package(name=name, version=node.get("version", ""), requires=requires, location=place)
    file = locked_file({"url": where.removeprefix("direct+"), "hashes": node["hashes"]}, name, Path(place.file).parent)
    return Locked(package, files=(file,)) if file else Locked(package, source="a repository or folder")


def _constant(entries: list[Locked]) -> Callable[[Machine], list[Locked]]:
    return lambda _: entries


def _add(
    reading: Reading, path: str, tool: str, by_subdir: Mapping[str, Callable[[Machine], Iterable[Locked]]]
) -> None:
    def select(machine: Machine) -> Selection:
        subdir = conda_subdir(machine.platform)
        if pick := by_subdir.get(subdir) or by_subdir.get("noarch"):
            return Selection(tuple(pick(machine)))
        has_os = any(other.partition("-")[0] == subdir.partition("-")[0] for other in by_subdir)
        problem = SubdirNotLocked(
            path=path,
            locked=tuple(sorted(by_subdir)),
            subdir=subdir,
            differs_in="cpu" if has_os else "os",
            location=Location(path),
        )
        return Selection(problems=(problem,))

    if not by_subdir:
        raise InputError(f"{path}: it locks no package")
    reading.wanted.locks.append(Lock(path, tool, select))
    reading.wanted.tool, reading.wanted.brings_python = tool, True
