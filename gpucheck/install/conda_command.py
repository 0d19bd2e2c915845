"""The step of a conda or mamba command, which changes an environment where it stands."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from gpucheck.conda import specs
from gpucheck.conda.install import selected
from gpucheck.conda.specs import Spec
from gpucheck.data.packages import pypi_name
from gpucheck.install.conda import python_in, with_conda_python
from gpucheck.install.context import RunContext
from gpucheck.install.environment import Environment
from gpucheck.model.conda_command import CondaCommand, CondaMeta
from gpucheck.model.markers import Markers
from gpucheck.model.package import Install, Package, by_name, reachable
from gpucheck.model.plan import CondaSolve
from gpucheck.model.problems.base import Failure
from gpucheck.model.problems.conda import BringsOtherPython
from gpucheck.model.problems.settings import SettingsNotApplied
from gpucheck.model.requirements import CondaRequirement


def run(
    step: CondaSolve, command: CondaCommand, environment: Environment, context: RunContext, *, explain: bool
) -> Environment:
    """Return the environment as the command leaves it."""
    meta = _meta_of(environment)
    _, named = selected(step, environment.machine)
    asked = {spec.name for spec in named}
    if command.verb == "remove":
        return _without(environment, meta, _removed(asked, meta, is_forced=command.no_deps))
    if not (step.specs or meta.records):
        unknown = SettingsNotApplied(tool="conda", settings=("the update of packages that are not known",))
        return environment.after(Install(problems=(unknown,)))
    machine = environment.machine
    if "python" in asked and not command.from_file:  # The command's own Python overrules `--python`.
        machine = replace(machine, given=machine.given - {"python"})
    is_new = step.brings_python or (_has_no_python(environment, meta) and "python" not in asked)
    step = step._replace(brings_python=is_new or not command.pins_python)
    install = context.conda.install(step, machine, explain=explain, meta=CondaMeta() if command.prunes else meta)
    environment = environment._replace(conda_solves=(*environment.conda_solves, step))
    if any(isinstance(problem, Failure) for problem in install.problems):
        return _with_packages(environment, install, meta, asked)
    if command.no_deps or command.only_deps:
        kept = (one for one in install.packages if (one.name in asked or one.requested) == command.no_deps)
        install = replace(install, packages=tuple(kept))
    elif (named or command.updates_all) and not context.saved:  # The solution is then all that stays.
        environment = _without(environment, meta, by_name(meta.records).keys() - by_name(install.packages).keys())
        meta = environment.conda_meta
    linked = _changed(install.packages, meta)
    environment = _with_packages(environment, install, meta, asked)
    environment = environment._replace(conda_meta=_meta_after(meta, linked, named, command))
    python = python_in(linked)
    return _with_python(environment, python, command) if python else environment


def _meta_after(meta: CondaMeta, linked: Sequence[Package], named: Sequence[Spec], command: CondaCommand) -> CondaMeta:
    """Return conda's records, and its history of what the user asked for, once a command has linked its packages."""
    if command.config.tool == "conda" and not linked:
        return meta  # conda writes no history where it has nothing to do.
    asked = {spec.name for spec in named}
    history = [CondaRequirement(spec.text, spec.location) for spec in named if not command.only_deps]
    history += (one for one in meta.history if _name(one) not in asked and not command.prunes)
    return CondaMeta(tuple(by_name((*meta.records, *linked)).values()), tuple(history))


def _meta_of(environment: Environment) -> CondaMeta:
    """Before conda's first command, it is what a lock file has put there, or else what is on disk."""
    if environment.conda_meta.records or environment.conda_solves:
        return environment.conda_meta
    on_disk = environment.on_disk.packages(Markers(environment.machine), {}) if environment.on_disk else []
    records = by_name(one for one in (*on_disk, *environment.packages) if one.ecosystem == "conda" and one.fits)
    return CondaMeta(tuple(records.values()))


def _has_no_python(environment: Environment, meta: CondaMeta) -> bool:
    """Whether conda has made the environment, and has put no Python in it so far."""
    return any(step.brings_python for step in environment.conda_solves) and not python_in(meta.records)


def _name(requirement: CondaRequirement) -> str:
    return specs.parse(requirement).name


def _changed(solution: Sequence[Package], meta: CondaMeta) -> list[Package]:
    """Return the packages that conda would link."""
    present = {(one.name, one.version, one.build) for one in meta.records}
    return [one for one in solution if (one.name, one.version, one.build) not in present]


def _with_packages(environment: Environment, install: Install, meta: CondaMeta, asked: Collection[str]) -> Environment:
    """Add what conda links, over pip's packages of those names. What it leaves is judged if the command needs it."""
    linked, solution = _changed(install.packages, meta), by_name(install.packages)
    overwritten = {pypi_name(one.name) for one in linked}
    packages = tuple(one for one in environment.packages if one.ecosystem == "conda" or one.name not in overwritten)
    present, records = {pypi_name(one.name): one for one in packages}, by_name(meta.records)
    needed = set(asked).union(*(reachable(name, solution) for name in asked))
    found = []
    for name in sorted(needed & solution.keys() - by_name(linked).keys()):
        package = present.get(pypi_name(name), records[name])
        found.append(replace(package, requested=package.requested or name in asked))
    was_requested = {one.name for one in packages if one.requested}
    linked = [replace(one, requested=one.requested or one.name in was_requested) for one in linked]
    return environment._replace(packages=packages).after(replace(install, packages=(*linked, *found)))


def _with_python(environment: Environment, python: Package, command: CondaCommand) -> Environment:
    """Take on the Python that conda links. One of another minor does not see what pip has installed."""
    machine = environment.machine
    own = with_conda_python(python, machine)
    if (own.python.version[:2], own.python.abi) == (machine.python.version[:2], machine.python.abi):
        return environment if "python" in machine.given else environment._replace(machine=own)
    if "python" in machine.given:
        other = BringsOtherPython(tool=command.config.tool, given=machine.python.label, location=python.location)
        environment = environment.after(Install(problems=(other,)))
        own = replace(own, given=own.given - {"python"})
    packages = tuple(one for one in environment.packages if one.ecosystem == "conda")
    return environment._replace(packages=packages).with_python_of(own)


def _removed(names: Collection[str], meta: CondaMeta, *, is_forced: bool) -> set[str]:
    """Return the named packages with those that need them, and those that were there only for their sake."""
    records = by_name(meta.records)
    if is_forced:
        return set(names)
    needs = {name: reachable(name, records) for name in records}
    gone = {name for name in records if name in names or not needs[name].isdisjoint(names)}
    orphans = set().union(*(needs[name] for name in gone)) - set(map(_name, meta.history))
    # Without a history, as for what is on disk, nothing is known to be an orphan.
    staying = records.keys() - gone - (orphans if meta.history else set())
    return records.keys() - staying.union(*(needs[name] for name in staying))


def _without(environment: Environment, meta: CondaMeta, names: Collection[str]) -> Environment:
    return environment._replace(
        packages=tuple(one for one in environment.packages if one.ecosystem != "conda" or one.name not in names),
        conda_meta=CondaMeta(
            records=tuple(one for one in meta.records if one.name not in names),
            history=tuple(one for one in meta.history if _name(one) not in names),
        ),
    )
