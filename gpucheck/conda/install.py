"""The conda part of an install: from specs and channels, saved repodata, package files or a lock file."""

from collections.abc import Sequence
from dataclasses import replace

from gpucheck.binary import conda_package
from gpucheck.binary.store import Store
from gpucheck.conda import channels, records, specs
from gpucheck.conda.diagnose import Solving
from gpucheck.conda.specs import Spec
from gpucheck.conda.worker_client import Solver
from gpucheck.config.condarc import CondaConfig
from gpucheck.errors import FetchError
from gpucheck.model.artifact import Artifact, FileName, Kind
from gpucheck.model.conda_record import CONDA_SUFFIXES, package_of_record, records_in
from gpucheck.model.finding import Code, Finding, fetch_failure, not_checked
from gpucheck.model.location import Location
from gpucheck.model.machine import Machine
from gpucheck.model.package import Install, Package
from gpucheck.model.plan import CondaSolve
from gpucheck.model.request import Request
from gpucheck.model.requirements import CondaRequirement
from gpucheck.net.urls import file_name, is_url
from gpucheck.parsing import expecting
from gpucheck.pypi.saved import Saved
from gpucheck.text import listed


class Conda:
    def __init__(self, request: Request, config: CondaConfig, store: Store, saved: Saved) -> None:
        self._request = request
        self._config = config
        self._store = store
        self._saved = (
            [record for file, document in saved.repodata for record in records_in(document, file)]
            if saved.repodata
            else None
        )
        self._solvers: dict[tuple[str, ...], Solver] = {}

    def close(self) -> None:
        for solver in self._solvers.values():
            solver.close()

    def install(self, step: CondaSolve, machine: Machine, *, explain: bool = True) -> Install:
        entries = [entry for entry in step.specs if specs.is_selected(entry.selector, machine)]
        files = [e for e in entries if is_url(e.spec) and file_name(e.spec).lower().endswith(CONDA_SUFFIXES)]
        named = [specs.parse(entry) for entry in entries if entry not in files]
        # Without --python, a spec for Python decides, and so does the solve of an environment file.
        pin_python = "python" in machine.given or not (step.brings_python or any(s.name == "python" for s in named))
        install = sum((self._file(entry, machine) for entry in files), Install())
        if named and self._saved is not None:
            pins = [spec for spec in named if spec.name in records.TOOLKIT_PINS and named[1:]]
            chosen = (
                records.choose(s, self._saved, machine, pins, with_python=pin_python) for s in named if s not in pins
            )
            install = sum(chosen, install)
        if named and self._saved is None:
            install += self._from_channels(named, step, machine, pin_python=pin_python, explain=explain)
        elif install.packages and not self._request.no_deps:
            note = "Its dependencies were not solved; that takes a spec and a channel."
            install += Install(problems=tuple(not_checked(note, package.name) for package in install.packages))
        return install

    def _file(self, entry: CondaRequirement, machine: Machine) -> Install:
        name = FileName(
            text=file_name(entry.spec), kind=Kind.CONDA, project=file_name(entry.spec).rsplit("-", 2)[0], version=None
        )
        try:
            file = self._store.file(Artifact(name=name, url=entry.spec.partition("#")[0]))
            record = conda_package.record(file) | {
                "fn": name.text,
                "url": entry.spec.partition("#")[0],
                "size": file.size,
            }
        except FetchError as error:
            return Install(problems=(fetch_failure(error, name.project),))
        with expecting(file.name, "conda package"):
            return records.judged(replace(package_of_record(record), requested=True, location=entry.location), machine)

    def _from_channels(
        self, named: Sequence[Spec], step: CondaSolve, machine: Machine, *, pin_python: bool, explain: bool
    ) -> Install:
        """conda searches the configured channels after those of `-c`, so they are fetched only if those fall short."""
        given, config = self._request.channel, self._config
        first = channels.of(given, step, named, config)
        install = self._solved(first, named, machine, pin_python=pin_python, explain=explain)
        if given and any(
            getattr(finding, "code", None) in (Code.NOT_FOUND, Code.CONFLICT) for finding in install.problems
        ):
            wider = channels.of(given, step, named, config, with_configured=True)
            if wider.urls != first.urls:
                return self._solved(wider, named, machine, pin_python=pin_python, explain=explain)
        return install

    def _solved(
        self, found: channels.Channels, named: Sequence[Spec], machine: Machine, *, pin_python: bool, explain: bool
    ) -> Install:
        config, client = self._config, self._store.client
        if found.urls not in self._solvers:
            self._solvers[found.urls] = Solver(
                client, found.urls, config.variables, offline=config.offline or client.settings.offline
            )
        channel_of = {
            spec.channel: client.logins.learn(urls[0])
            for spec in named
            if spec.channel and len(urls := channels.addresses(spec.channel, config)) == 1
        }
        priority = config.priority if found.urls[1:] else "flexible"
        pinned = [specs.parse(CondaRequirement(text, Location(".condarc"))).text for text in config.pinned]
        solver = self._solvers[found.urls]
        solving = Solving(solver, machine, channel_of, priority=priority, pinned=pinned, pin_python=pin_python)
        try:
            if not found.urls:
                install = Install()
            elif self._request.no_deps:
                pins = [spec for spec in named if spec.name in records.TOOLKIT_PINS]
                install = sum((solving.without_deps(spec, pins) for spec in named), Install())
            else:
                install = solving.install(named, explain=explain)
        except FetchError as error:
            install = Install(problems=(fetch_failure(error),))
        if found.unknown:
            message = f"The address of {listed(found.unknown)} is not known; set default_channels in .condarc."
            # What the other channels lack, that one may have.
            is_needed = not found.urls or any(getattr(finding, "blocks", True) for finding in install.problems)
            failure = Finding(code=Code.UNREACHABLE, message=message)
            install = Install(problems=(failure,)) if is_needed else install + Install(problems=(not_checked(message),))
        return replace(install, sources=found.named)


def of_locked(packages: Sequence[Package], machine: Machine) -> Install:
    """A lock file's records agree with its own Python, so only that one is compared with `--python`."""
    is_given = "python" in machine.given
    each = [records.judged(package, machine, with_python=is_given and package.name == "python") for package in packages]
    return Install(
        packages=tuple(package for one in each for package in one.packages),
        problems=tuple(problem for one in each for problem in one.problems),
    )
