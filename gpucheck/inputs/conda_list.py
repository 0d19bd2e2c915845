"""Reads conda's plain lists: of specs, or with `@EXPLICIT` of package URLs."""

import re

from gpucheck.inputs.context import InputFile
from gpucheck.inputs.declared import Declared
from gpucheck.inputs.locks import conda_common
from gpucheck.inputs.requirements_syntax import logical_lines
from gpucheck.model.conda_record import record_of_url
from gpucheck.model.location import Location
from gpucheck.model.requirements import CondaRequirement
from gpucheck.net.urls import to_url
from gpucheck.parsing import expecting


def read(file: InputFile) -> Declared:
    lines = [(line, Location(file.path, number)) for number, line in logical_lines(file.text)]
    items = [(line, place) for line, place in lines if line.upper() != "@EXPLICIT"]
    if not items:
        return Declared(tool="conda", empty_files=(file.path,))
    if len(items) < len(lines):
        return _explicit(file, items)
    return Declared(tool="conda", conda_specs=tuple(CondaRequirement(spec, place) for spec, place in items))


def _explicit(file: InputFile, urls: list[tuple[str, Location]]) -> Declared:
    packages = []
    for url, place in urls:
        with expecting(place, "line of an explicit list"):
            packages.append(conda_common.conda_package(record_of_url(to_url(url, file.folder)), place))
    artifacts = filter(None, (locked.package.artifact for locked in packages))
    subdirs = {subdir for artifact in artifacts for subdir in artifact.name.platforms}
    subdirs = subdirs or set(re.findall(r"^#\s*platform:\s*(\S+)", file.text, re.MULTILINE)) or {"noarch"}
    return conda_common.declare(file, "conda", subdirs, lambda subdir, machine: packages)
