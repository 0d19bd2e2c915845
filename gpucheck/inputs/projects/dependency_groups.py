"""A project's `[dependency-groups]`. `packaging` resolves their includes."""

from contextlib import suppress

from packaging.dependency_groups import DependencyGroupResolver
from packaging.requirements import InvalidRequirement, Requirement

from gpucheck.errors import InputError
from gpucheck.inputs import pep508
from gpucheck.inputs.context import InputFile, by_normal_name
from gpucheck.parsing import Table, as_list
from gpucheck.pypi import metadata
from gpucheck.text import clip


def table_of(document: Table) -> Table:
    """Return the groups by name. uv's older `dev-dependencies` belong to `dev`."""
    groups = by_normal_name(document.get("dependency-groups", {}))
    older = document.get("tool", {}).get("uv", {}).get("dev-dependencies")
    if older is not None:
        groups["dev"] = as_list(groups.get("dev")) + as_list(older)
    return groups


def resolve(groups: Table, name: str, file: InputFile) -> list[str]:
    """Return a group's requirements, with those of the groups that it includes, as the file spells them."""
    try:
        requirements = DependencyGroupResolver(groups).resolve(name)
    except ExceptionGroup as faults:
        fault = faults.exceptions[0]
        if isinstance(fault, InvalidRequirement) and fault.source:
            pep508.parse(fault.source, file.at(fault.source))  # It raises, in the words used for any requirement.
        raise InputError(f"{file.at('include-group', 'dependency-groups')}: {clip(str(fault))}") from None
    spellings = _spellings(groups) | _spellings({name: groups[name]})
    return [spellings[requirement] for requirement in requirements]


def _spellings(groups: Table) -> dict[Requirement, str]:
    """The resolver does not keep a requirement's text, by which its line is found."""
    spellings = {}
    for item in (item for items in groups.values() if isinstance(items, list) for item in items):
        if isinstance(item, str):
            with suppress(ValueError):  # A fault counts only in a group that is installed.
                spellings[metadata.requirement(item)] = item
    return spellings
