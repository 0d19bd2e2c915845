"""Reads a conda record, as repodata, lock files and environments all spell it, into a package."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from gpucheck.model.artifact import CONDA_SUFFIXES, Artifact, FileName, Kind
from gpucheck.model.package import CondaDependency, Dependency, Package
from gpucheck.parsing import expecting

_SPEC = re.compile(r"(?:\S*::)?([\w.+-]+)\s*(.*)", re.DOTALL)
_SUBDIR = re.compile(r"noarch|(linux|osx|win|freebsd|emscripten|wasi|zos)-\w+")


def dependency(spec: str) -> Dependency:
    match = _SPEC.fullmatch(spec.strip())
    if match is None:
        raise ValueError(f"{spec!r} is no conda spec")
    in_brackets = re.match(r"""\[.*?version=["']?([^"'\]]+)""", match[2])
    return CondaDependency(match[1].lower(), in_brackets[1] if in_brackets else match[2].partition("[")[0].strip())


def record_of_url(url: str) -> dict[str, Any]:
    """What a package's address says. Raises ValueError if it is not that of a conda package."""
    address, _, digest = url.partition("#")
    *_, folder, filename = ("", *map(unquote, address.partition("?")[0].split("/")))
    parts = filename.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    if not filename.endswith(CONDA_SUFFIXES) or len(parts) != 3 or not all(parts):
        raise ValueError(f"{filename or url} is not named like a conda package (name-version-build.conda)")
    record = dict(zip(("name", "version", "build"), parts, strict=True)) | {"url": address, "fn": filename}
    if _SUBDIR.fullmatch(folder):
        record["subdir"] = folder
    if digest := digest.removeprefix("sha256:"):
        record["sha256" if len(digest) == 64 else "md5"] = digest
    return record


def package_of_record(record: Mapping[str, Any]) -> Package:
    """Raises KeyError, TypeError or ValueError for a malformed one."""
    name, version, build = record["name"].lower(), str(record["version"]), str(record.get("build") or "")
    size, subdir = str(record.get("size")), record.get("subdir")

    def dependencies(key: str) -> tuple[Dependency, ...]:
        specs = record.get(key) or []
        if not isinstance(specs, list):
            raise TypeError(f"{key} is not a list")
        # A conditional dependency binds only the solver, which knows whether it applies.
        return tuple(dependency(spec) for spec in specs if "when=" not in spec)

    file = FileName(
        text=record.get("fn") or f"{name}-{version}-{build}.conda",
        kind=Kind.CONDA,
        project=name,
        version=None,
        platform=None if subdir in (None, "", "noarch") else str(subdir),
    )
    return Package(
        name=name,
        version=version,
        build=build,
        ecosystem="conda",
        requires=dependencies("depends"),
        constrains=dependencies("constrains"),
        artifact=Artifact(
            name=file,
            url=record.get("url"),
            size=int(size) if size.isdecimal() else None,
            hashes={kind: str(record[kind]) for kind in ("sha256", "md5") if record.get(kind)},
        ),
    )


def records_in(repodata: Mapping[str, Any], file: str) -> list[dict[str, Any]]:
    """The records of a saved repodata.json, each with its file name and subdir."""
    with expecting(file, "repodata.json"):
        info, removed = repodata.get("info") or {}, set(repodata.get("removed") or ())
        tables = [*(repodata.get("packages") or {}).items(), *(repodata.get("packages.conda") or {}).items()]
        tables += [
            (f"{stem}.{extension}", record)
            for extension, table in (repodata.get("v3") or {}).items()
            for stem, record in table.items()
            if f".{extension}" in CONDA_SUFFIXES
        ]
        return [
            {"subdir": info.get("subdir"), **record, "name": record["name"].lower(), "fn": name}
            for name, record in tables
            if name not in removed
        ]
