"""Reads uv.lock, and the settings of the project beside it."""

from collections.abc import Iterable, Iterator

from gpucheck.errors import InputError
from gpucheck.inputs.context import InputFile, ReadContext, normalized
from gpucheck.inputs.declared import Declared, merged
from gpucheck.inputs.locks import common
from gpucheck.inputs.locks.coverage import not_covered
from gpucheck.inputs.locks.uv.graph import Choice, Graph
from gpucheck.inputs.projects import uv_workspace
from gpucheck.inputs.projects.project import Project
from gpucheck.inputs.projects.scope import WHOLE, Scope
from gpucheck.model.lock import Selection
from gpucheck.model.machine import Machine
from gpucheck.model.plan import PythonRange
from gpucheck.model.problems.base import Problem
from gpucheck.parsing import Table, as_list, as_text, as_texts, expecting
from gpucheck.text import listed

_KIND = "uv.lock"


def read(file: InputFile, document: Table, context: ReadContext, scope: Scope = WHOLE) -> Declared:
    common.check_version(document.get("version"), 1, file.path, _KIND)
    with expecting(file.path, _KIND):
        graph, project = Graph(file, document, scope), common.project_beside(file)
        extras = normalized(_offered(graph, "optional-dependencies", "provides-extras"))
        groups = normalized(
            [*_offered(graph, "dev-dependencies", "requires-dev"), *graph.manifest.get("dependency-groups", ())]
        )
        unasked = uv_workspace.default_groups(_with_default_groups(project, graph, scope, file), groups, context)
        choice = Choice(
            scope.extras(extras, context), scope.groups(groups, context.groups.intersection(groups) | unasked)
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
        problems=_staleness(file, document, project, context),
    )
    return merged([own, uv_workspace.installer(file.folder)])


def _with_default_groups(project: Table, graph: Graph, scope: Scope, file: InputFile) -> Table:
    """Return the pyproject.toml that names the default groups: a member's, if it alone is installed."""
    if len(scope.members) != 1 or not graph.roots:
        return project
    (folder,) = graph.roots[0]["source"].values()
    return Project.at(file.folder / folder / "pyproject.toml").document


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


def _staleness(file: InputFile, lock: Table, project: Table, context: ReadContext) -> tuple[Problem, ...]:
    if not project or file.name != "uv.lock":  # A script's lock has another name.
        return ()
    from gpucheck.inputs.locks.uv import staleness

    return staleness.problems(file, lock, project, context.request)
