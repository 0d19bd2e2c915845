"""Tells input files apart, by name and content, and hands each to its reader.

A reader is imported when its format comes, which keeps start-up short.
"""

import re
from typing import Literal

from gpucheck.errors import InputError
from gpucheck.inputs import requirements
from gpucheck.inputs.context import InputFile, ReadContext
from gpucheck.inputs.declared import Declared, merged
from gpucheck.net.urls import is_remote
from gpucheck.parsing import Table, parse_json, parse_toml, parse_yaml

_REFUSED = {
    "setup.py": "gpucheck runs no package code; give a pyproject.toml, a requirements file or a built wheel",
    "setup.cfg": "this format is not read; give a pyproject.toml, a requirements file or a built wheel",
}
_TOML_NAME = r".*\.toml|(uv|poetry|pdm)\.lock|.*\.py\.lock|pipfile"
_YAML_NAME = r".*\.ya?ml|pixi\.lock"
_TOML_LINE = r"(?m)^(\[\[?[a-z][\w.-]*\]\]?\s*$|lock-version *=)"
_YAML_LINE = r"(?m)^(dependencies|environments|package):"
_CONDA_LIST_LINE = r"(?mi)^[ \t]*@EXPLICIT\s*$|^# \$ conda create"


def read(file: InputFile, context: ReadContext) -> Declared:
    """Return what a file of any format declares."""
    if reason := _REFUSED.get(file.name.lower()):
        raise InputError(f"{file.path}: {reason}")
    syntax = _syntax(file)
    if syntax != "lines" and is_remote(file.path):
        raise InputError(f"{file.path}: only a requirements file is read from a URL; download this one first")
    match syntax:
        case "json":
            return _read_json(file, context)
        case "toml":
            return _read_toml(file, context)
        case "script":
            from gpucheck.inputs import script

            return script.read(file, context)
        case "yaml":
            return _read_yaml(file, context)
    if syntax == "conda list" or context.request.conda or context.request.channel:
        from gpucheck.inputs import conda_list

        return conda_list.read(file)
    declared = requirements.read(file, context)
    return declared if declared.requirements or declared.problems else declared._replace(empty_files=(file.path,))


def _syntax(file: InputFile) -> Literal["script", "conda list", "yaml", "json", "toml", "lines"]:
    name = file.name.lower()
    if name.endswith((".py", ".pyw")) or "\n# /// script\n" in f"\n{file.text}":
        return "script"
    if re.search(_CONDA_LIST_LINE, file.text):
        return "conda list"
    if re.fullmatch(_YAML_NAME, name):
        return "yaml"
    if name == "pipfile.lock" or file.text.lstrip().startswith("{"):
        return "json"
    if re.fullmatch(_TOML_NAME, name) or re.search(_TOML_LINE, file.text):
        return "toml"
    return "yaml" if re.search(_YAML_LINE, file.text) else "lines"


def _read_json(file: InputFile, context: ReadContext) -> Declared:
    from gpucheck.inputs.locks import pipenv

    match document := parse_json(file.text, file.path):
        case {"_meta": _}:
            return pipenv.read(file, document, context)
        case {"platform": _}:
            raise InputError(f"{file.path}: this looks like a machine file; give it with --machine")
    raise InputError(f"{file.path}:1: this JSON is neither a Pipfile.lock nor saved index metadata")


def _read_toml(file: InputFile, context: ReadContext) -> Declared:
    document = parse_toml(file.text, file.path)
    match _toml_format(file.name.lower(), document):
        case "pylock.toml":
            from gpucheck.inputs.locks.pylock import read
        case "pdm.lock":
            from gpucheck.inputs.locks.pdm import read
        case "poetry.lock":
            from gpucheck.inputs.locks.poetry import read
        case "uv.lock":
            from gpucheck.inputs.locks.uv.reader import read
        case "pipfile":
            from gpucheck.inputs.projects.pipfile import read
        case "pixi.toml":
            from gpucheck.inputs.pixi.workspace import read
        case "pyproject.toml of pixi":
            return _read_with_pixi_tables(file, document, context)
        case _:
            from gpucheck.inputs.projects.pyproject import read
    return read(file, document, context)


def _read_with_pixi_tables(file: InputFile, document: Table, context: ReadContext) -> Declared:
    """pixi has no options for extras, groups or another installer, so these ask for the project without it."""
    from gpucheck.inputs.pixi import workspace
    from gpucheck.inputs.projects import pyproject
    from gpucheck.model.problems.settings import SettingsNotApplied

    if not (context.request.installer or context.extras or context.groups):
        return workspace.read(file, document, context)
    note = SettingsNotApplied(tool="pixi", settings=("[tool.pixi]",), location=file.at("[tool.pixi"))
    return merged([pyproject.read(file, document, context), Declared(problems=(note,))])


def _toml_format(name: str, document: Table) -> str:
    """Return the usual name of a file with this content. A file that shows nothing goes by its own name."""
    match document:
        case {"lock-version": _}:
            return "pylock.toml"
        case {"metadata": {"lock_version": _}}:
            return "pdm.lock"
        case {"metadata": {"content-hash": _} | {"lock-version": _}}:
            return "poetry.lock"
        case {"package": _, "version": _}:
            return "uv.lock"
        case {"source": _, "packages": _}:
            return "pipfile"
        case {"tool": {"pixi": {"workspace": _} | {"project": _}}}:
            return "pyproject.toml of pixi"
        case {"workspace": {"channels": _}} | {"project": {"channels": _}}:
            return "pixi.toml"
    return "pylock.toml" if name.startswith("pylock.") else name


def _read_yaml(file: InputFile, context: ReadContext) -> Declared:
    match document := parse_yaml(file.text, file.path):
        case {"environments": _}:
            from gpucheck.inputs.locks.pixi import read
        case {"package": _}:
            from gpucheck.inputs.locks.conda_lock import read
        case {"dependencies": _}:
            from gpucheck.inputs.environment_file import read
        case _:
            expected = "expected an environment.yml, conda-lock.yml or pixi.lock"
            raise InputError(f"{file.path}:1: this YAML has no dependencies; {expected}")
    return read(file, document, context)
