"""The step that installs the wheels and sdists of a lock file."""

from dataclasses import replace

from gpucheck.install.context import RunContext
from gpucheck.install.environment import Environment
from gpucheck.model.markers import Markers
from gpucheck.model.package import Install
from gpucheck.model.plan import LockSync
from gpucheck.model.problems.run import PythonRefused
from gpucheck.pypi.candidates import Reader
from gpucheck.pypi.file_selection import FileSelector
from gpucheck.pypi.locked import LockedFiles, clashes


def sync(step: LockSync, environment: Environment, context: RunContext) -> Environment:
    if any(isinstance(problem, PythonRefused) for problem in environment.problems):
        return environment  # A lock file says nothing of a Python that it does not cover.
    machine = environment.machine
    indexes = context.indexes(step.sources, machine)
    selection = step.lock.select(machine)
    entries = [entry for entry in selection.entries if entry.package.ecosystem == "pypi"]
    reader = Reader(context.store, best_effort=False, no_deps=True)
    files = LockedFiles(indexes, FileSelector(machine, indexes.sources), reader, Markers(machine))
    picked = files.install(entries, has_edges=step.lock.has_edges)
    problems = (
        *picked.problems,
        *selection.problems,
        *clashes(Install(packages=environment.packages), picked),
        *indexes.notes.values(),
    )
    sources = tuple(source for source in picked.sources if not indexes.is_default(source))
    return environment.after(replace(picked, problems=problems, sources=sources))
