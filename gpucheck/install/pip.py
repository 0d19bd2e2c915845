"""The step that resolves requirements, as pip and uv do."""

from dataclasses import replace

from gpucheck.data.packages import pypi_name
from gpucheck.install.context import RunContext
from gpucheck.install.environment import Environment
from gpucheck.model.markers import Markers
from gpucheck.model.plan import PipInstall
from gpucheck.pypi.candidates import Candidate, Reader, of_project
from gpucheck.pypi.file_selection import FileSelector
from gpucheck.pypi.filenames import parse_version
from gpucheck.pypi.finder import Finder, Policy, Present, Veto
from gpucheck.pypi.hashes import hash_faults
from gpucheck.pypi.resolver import Resolution


def install(
    step: PipInstall, environment: Environment, context: RunContext, *, explain: bool, veto: Veto | None
) -> Environment:
    machine, no_deps = environment.machine, step.sources.no_deps
    indexes = context.indexes(step.sources, machine)
    policy = Policy(no_deps=no_deps, upgrade=step.upgrade, present=_present(step, environment), veto=veto)
    reader = Reader(context.store, best_effort=bool(context.saved), no_deps=no_deps)
    finder = Finder(step, indexes, FileSelector(machine, indexes.sources), reader, Markers(machine), policy)
    resolved = Resolution(finder, explain=explain).install()
    problems = (*resolved.problems, *(hash_faults(step, resolved) if explain else ()), *indexes.notes.values())
    uses_index = any(not entry.requirement.url for entry in step.requirements)
    sources = tuple(source for source in indexes.named_sources() if uses_index and not indexes.is_default(source))
    return environment.after(replace(resolved, problems=problems, sources=sources))


def _present(step: PipInstall, environment: Environment) -> Present:
    """What the resolver finds in place: the user's projects, the work of earlier steps, and what is installed."""
    given = {
        pypi_name(package.name): Candidate(package=package, version=parse_version(package.version))
        for package in environment.packages
        if package.fits
    }
    given |= {name: of_project(name, project) for name, project in step.local_projects}
    on_disk = None if step.upgrade_all else environment.on_disk
    return lambda name: given.get(name) or (on_disk.candidate(name) if on_disk else None)
