"""Reads uv.lock, and the settings of the project beside it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from gpucheck.errors import InputError
from gpucheck.inputs.context import InputFile, ReadContext, normalized
from gpucheck.inputs.declared import Declared, merged
from gpucheck.inputs.locks import common
from gpucheck.inputs.locks.coverage import not_covered
from gpucheck.inputs.locks.uv_graph import FOLDER_SOURCES, Choice, Graph
from gpucheck.inputs.projects import uv_workspace
from gpucheck.model.location import Location
from gpucheck.model.lock import Selection
from gpucheck.model.machine import Machine
from gpucheck.model.plan import PythonRange
from gpucheck.model.problems.inputs import StaleLock
from gpucheck.parsing import Table, as_list, as_text, as_texts, expecting
from gpucheck.pypi import metadata
from gpucheck.text import listed

_KIND = "uv.lock"
_DIRECT_SOURCES = {*FOLDER_SOURCES, "git", "url", "path"}  # An edge to one of these keeps no specifier.


def read(file: InputFile, document: Table, context: ReadContext) -> Declared:
    common.check_version(document.get("version"), 1, file.path, _KIND)
    with expecting(file.path, _KIND):
        graph, project = Graph(file, document), common.project_beside(file)
        extras = normalized(_offered(graph, "optional-dependencies", "provides-extras"))
        groups = normalized(
            [*_offered(graph, "dev-dependencies", "requires-dev"), *graph.manifest.get("dependency-groups", ())]
        )
        choice = Choice(
            extras=context.extras.intersection(extras),
            groups=context.groups.intersection(groups) | uv_workspace.default_groups(project, groups, context),
        )
        _refuse_conflicts(file, as_list(document.get("conflicts")), graph, choice)
        supported = as_texts(document.get("supported-markers"))
        python = as_text(document.get("requires-python", ""))

    def select(machine: Machine) -> Selection:
        problem = not_covered(file.path, supported, machine)
        return Selection(problems=(problem,)) if problem else Selection(graph.select(machine, choice))

    own = Declared(
        locks=(common.lock_of(file, _KIND, "uv add", select),),
        pythons=(PythonRange((python,), file.at("requires-python")),) if python else (),
        extras=extras,
        groups=groups,
        problems=_staleness(file, graph, project),
    )
    return merged([own, uv_workspace.installer(file.folder)])


def _offered(graph: Graph, key: str, metadata_key: str) -> Iterator[str]:
    """Yield the project's extras or groups. An empty one is listed in the metadata alone."""
    for root in graph.roots:
        yield from root.get(key, ())
        yield from root.get("metadata", {}).get(metadata_key, ())


def _refuse_conflicts(file: InputFile, conflicts: Iterable[list[Table]], graph: Graph, choice: Choice) -> None:
    own = {root["name"] for root in graph.roots}
    for conflict in conflicts:
        options = [
            f"--{kind} {part[kind]}"
            for part in conflict
            for kind, chosen in (("extra", choice.extras), ("group", choice.groups))
            if part.get(kind) in chosen and part["package"] in own
        ]
        if len(options) > 1:
            raise InputError(f"{file.at('conflicts =')}: {listed(options)} exclude each other")


def _staleness(file: InputFile, graph: Graph, document: Table) -> tuple[StaleLock, ...]:
    """Where the project has changed, `uv sync` would lock again and install something else."""
    with suppress(ValueError, TypeError, AttributeError):  # The user did not name that file.
        project = document.get("project", {})
        name = canonicalize_name(project.get("name", ""))
        root = next((root for root in graph.roots if root["name"] == name and "metadata" in root), None)
        if root and (lacking := tuple(_not_locked(project, as_list(root["metadata"].get("requires-dist"))))):
            return (StaleLock(lacking=lacking, location=Location(file.path)),)
    return ()


def _not_locked(project: Table, edges: list[Table]) -> Iterator[str]:
    locked = {(edge["name"], SpecifierSet(edge.get("specifier", ""))) for edge in edges}
    redirected = {edge["name"] for edge in edges if edge.keys() & _DIRECT_SOURCES}
    for requirement in map(metadata.requirement, as_texts(project.get("dependencies"))):
        name = canonicalize_name(requirement.name)
        if (name, requirement.specifier) not in locked and name not in redirected:
            yield f"{name}{requirement.specifier}"
