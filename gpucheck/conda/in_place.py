"""Solves a command's specs in an environment that holds packages already, as conda or mamba would.

conda holds to the specs of earlier commands, and first tries to leave all that is installed alone. mamba forgets those
specs, takes the newest of what is asked for, and uninstalls what cannot stay beside it.
"""

from collections.abc import Iterator, Sequence

from gpucheck.conda import specs
from gpucheck.conda.rattler_messages import Account
from gpucheck.conda.solve import MachineSolver
from gpucheck.conda.specs import Spec
from gpucheck.conda.worker_client import Record
from gpucheck.model.conda_command import CondaCommand, CondaMeta
from gpucheck.model.package import Package

_NOWHERE = "file:///installed"  # the channel of a record whose address is not known


def prepared(
    solver: MachineSolver, named: Sequence[Spec], command: CondaCommand, meta: CondaMeta
) -> tuple[MachineSolver, list[Spec]]:
    """Return a solver that keeps what the tool would keep, and every spec that has to be met."""
    asked = {spec.name for spec in named}
    is_conda = command.config.tool == "conda"
    records = [_as_record(package) for package in meta.records]
    solver = solver.holding(installed=records, favoured=_favoured(records, named, command))
    history = [spec._replace(channel=None) for spec in map(specs.parse, meta.history) if spec.name not in asked]
    binding = [*named, *(history if is_conda and not command.updates_all else ())]
    others = _to_keep([record for record in records if record["name"] not in asked], history, command)
    solver.fetch(binding)
    for kept in _attempts(solver, binding, others, command):
        if _is_solvable(solver, binding, kept):
            return solver.holding(kept=kept), binding
    if command.freezes and not is_conda:
        return solver, [*binding, *(Spec(one["name"], _exactly(one), None, None) for one in others)]
    if not _is_solvable(solver, binding, []):
        return solver, binding
    return solver.holding(kept=_most_that_can_stay(solver, binding, [], [one["name"] for one in others])), binding


def _favoured(records: Sequence[Record], named: Sequence[Spec], command: CondaCommand) -> list[Record]:
    """Return the installed records that the solver is to prefer to newer ones."""
    if command.updates_all:
        return []
    renews = (command.config.tool == "conda" and not command.keeps_satisfied) or command.verb == "update"
    renewed = {spec.name for spec in named if renews or spec.channel}
    return [record for record in records if record["name"] not in renewed]


def _to_keep(unnamed: Sequence[Record], history: Sequence[Spec], command: CondaCommand) -> list[Record]:
    """Return the records that the tool tries to keep, with those that the user once asked for first."""
    wanted = {spec.name for spec in history}
    if command.updates_all and command.config.tool != "conda" and wanted:  # mamba drops what is no longer needed.
        return [record for record in unnamed if record["name"] in wanted]
    return sorted(unnamed, key=lambda record: record["name"] not in wanted)


def _attempts(
    solver: MachineSolver, binding: Sequence[Spec], others: Sequence[Record], command: CondaCommand
) -> Iterator[list[str]]:
    """Yield the specs that keep all the other packages, the strictest first."""
    names = [record["name"] for record in others]
    is_conda = command.config.tool == "conda"
    if command.freezes or (is_conda and command.verb == "install" and not command.updates_all):
        yield list(map(_exactly, others))
        if not is_conda:
            return
    # The solver could settle an installed package first, and then take an older release of what is asked for.
    if not isinstance(alone := solver.solve(binding, solver.limits), Account):
        asked = {spec.name for spec in binding} - set(names)
        yield [*(_exactly(record) for record in alone if record["name"] in asked), *names]
    yield names


def _most_that_can_stay(solver: MachineSolver, binding: Sequence[Spec], kept: list[str], names: list[str]) -> list[str]:
    """Add as many of the names as leave a solution. Few are in the way, so they are found by halving."""
    if not names or _is_solvable(solver, binding, kept + names):
        return kept + names
    if len(names) == 1:
        return kept
    half = len(names) // 2
    return _most_that_can_stay(solver, binding, _most_that_can_stay(solver, binding, kept, names[:half]), names[half:])


def _is_solvable(solver: MachineSolver, binding: Sequence[Spec], kept: Sequence[str]) -> bool:
    return not isinstance(solver.holding(kept=kept).solve(binding, solver.limits), Account)


def _exactly(record: Record) -> str:
    return f"{record['name']} =={record['version']} {record['build'] or '*'}"


def _as_record(package: Package) -> Record:
    file = package.artifact
    name = file.name.text if file else f"{package.name}-{package.version}-{package.build}.conda"
    subdir = (file and file.name.platform) or "noarch"
    url = (file and file.url) or f"{_NOWHERE}/{subdir}/{name}"
    return {
        "name": package.name,
        "version": package.version,
        "build": package.build,
        "subdir": subdir,
        "depends": [f"{one.name} {one.specifier}".strip() for one in package.requires],
        "constrains": [f"{one.name} {one.specifier}".strip() for one in package.constrains],
        "fn": name,
        "url": url,
        "channel": url.rsplit("/", 2)[0],
    }
