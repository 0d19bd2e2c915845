"""Takes what is wanted to a result on one machine: install set, then needs, then findings.

One judge serves every machine and every fix of a run, so that nothing is fetched or read twice.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gpucheck.binary.store import Store
from gpucheck.config import installer
from gpucheck.data import libraries
from gpucheck.data.packages import pypi_name
from gpucheck.errors import InputError
from gpucheck.evidence.inspection import Inspector, Progress
from gpucheck.evidence.needs import with_needs
from gpucheck.machine.describe import with_python
from gpucheck.machine.interpreter import Interpreter
from gpucheck.machine.project_python import python_refusals, with_python_of_files
from gpucheck.model.finding import not_checked
from gpucheck.model.machine import Machine
from gpucheck.model.markers import Markers
from gpucheck.model.need import NeedKind
from gpucheck.model.package import Install, Package, by_name, reachable
from gpucheck.model.report import Result
from gpucheck.model.request import Request
from gpucheck.model.wanted import Sources, Wanted
from gpucheck.net.client import Client
from gpucheck.pypi.candidates import Candidate, Reader, of_project
from gpucheck.pypi.file_selection import FileSelector
from gpucheck.pypi.filenames import parse_version
from gpucheck.pypi.finder import Finder, Policy, Present, Veto
from gpucheck.pypi.index import Indexes
from gpucheck.pypi.saved import Saved
from gpucheck.rules import run as rules
from gpucheck.rules.gate import Gate
from gpucheck.rules.root_causes import with_chains
from gpucheck.tasks import Memo, parallel
from gpucheck.text import numbers

if TYPE_CHECKING:
    from gpucheck.conda.install import Conda
    from gpucheck.config.condarc import CondaConfig
    from gpucheck.environment.site_packages import Environment


class Setting(NamedTuple):
    """What a run has settled before any machine is judged."""

    request: Request
    client: Client
    sources: Sources
    saved: Saved
    interpreter: Interpreter | None  # whose installed packages count
    progress: Progress


class Judge:
    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.request = request = setting.request
        self.gate = Gate.of(request)
        self._store = Store(setting.client, any_size=request.inspect == "full")
        self._inspector = Inspector(self._store, request.inspect, setting.progress)
        self._indexes: Memo[Indexes] = Memo()
        self._shared: Memo[tuple[Install, Machine]] = Memo()

    def close(self) -> None:
        if "_conda" in vars(self):
            self._conda.close()

    def result(self, wanted: Wanted, outline: Machine, complete: Callable[[], Machine]) -> Result:
        """`complete` is called as late as possible, so that detection runs beside the network."""
        uses_conda = bool(wanted.conda) or any(lock.is_conda for lock in wanted.locks)
        if uses_conda:
            from gpucheck.config.condarc import with_overrides

            detected = with_overrides(complete(), self._condarc)
            complete = lambda: detected  # noqa: E731
        if uses_conda or self.setting.sources.torch_backend:
            outline = complete()
        # Machines that an installer cannot tell apart share one install.
        gpu_facts = (outline.cuda, outline.gpus) if uses_conda or self.setting.sources.torch_backend else None
        key = (outline.python, outline.platform, outline.tools, bool(outline.gpus_of("amd")), gpu_facts)
        install, chosen_for = self._shared.get(key, lambda: self._prepared(wanted, outline, complete))
        machine = replace(complete(), python=chosen_for.python, markers=chosen_for.markers)
        return self.judged(install, machine)

    def trial(self, wanted: Wanted, machine: Machine, veto: Veto | None = None) -> Result:
        """For a fix: whether it works counts, and not why it fails."""
        install, machine = self._chosen(wanted, machine, lambda: machine, veto=veto, explain=False)
        if not any(finding.blocks and not finding.buildable for finding in install.findings):
            install = self._with_evidence(install, machine)
        return self.judged(replace(install, packages=tuple(with_chains(install.packages))), machine)

    def judged(self, install: Install, machine: Machine) -> Result:
        return replace(rules.judge(install.packages, install.findings, machine, self.gate), sources=install.sources)

    def _prepared(self, wanted: Wanted, machine: Machine, complete: Callable[[], Machine]) -> tuple[Install, Machine]:
        if self.request.installed:
            install = self._installed(wanted, machine)
        else:
            install, machine = self._chosen(wanted, machine, complete, veto=None, explain=True)
        return self._with_evidence(install, machine), machine

    def _chosen(
        self, wanted: Wanted, machine: Machine, complete: Callable[[], Machine], *, veto: Veto | None, explain: bool
    ) -> tuple[Install, Machine]:
        """The install, and the machine with the Python that it would run on."""
        detected_python = machine.python
        install, machine = self._from_conda(wanted, with_python_of_files(wanted, machine), explain=explain)
        refusals = tuple(python_refusals(wanted, machine))
        install += Install(findings=(*wanted.notes, *refusals))
        indexes = self.indexes(machine)
        selector, markers = FileSelector(machine, indexes.sources), Markers(machine)
        # A lock file says nothing of a Python that it does not cover.
        for lock in () if refusals else wanted.locks:
            from gpucheck.pypi.locked import LockedFiles, clashes

            selection, reader = lock.select(machine), Reader(self._store, complete, best_effort=False, no_deps=True)
            entries = [entry for entry in selection.entries if entry.package.ecosystem == "pypi"]
            picked = LockedFiles(indexes, selector, reader, markers).install(entries, has_edges=lock.has_edges)
            install += picked + Install(findings=(*selection.findings, *clashes(install, picked)))
        if wanted.entries:
            from gpucheck.pypi.hashes import hash_faults
            from gpucheck.pypi.resolver import Resolution

            request = self.request
            present = self._present(wanted, install.packages, is_same_python=machine.python == detected_python)
            no_deps = indexes.sources.no_deps
            policy = Policy(no_deps=no_deps, upgrade=request.upgrade, present=present, veto=veto)
            reader = Reader(self._store, complete, best_effort=bool(self.setting.saved), no_deps=no_deps)
            resolved = Resolution(Finder(wanted, indexes, selector, reader, markers, policy), explain=explain).install()
            resolved += Install(findings=tuple(hash_faults(wanted, resolved, indexes.sources) if explain else ()))
            is_from_index = any(not entry.requirement.url for entry in wanted.entries)
            install += replace(resolved, sources=indexes.named_sources() if is_from_index else ())
        others = tuple(source for source in install.sources if not indexes.is_default(source))
        return replace(install, findings=(*install.findings, *indexes.notes.values()), sources=others), machine

    def _from_conda(self, wanted: Wanted, machine: Machine, *, explain: bool) -> tuple[Install, Machine]:
        """This comes first, because the Python that conda installs is the one that wheels have to fit."""
        install = self._conda.install(wanted, machine, explain=explain) if wanted.conda else Install()
        for lock in (lock for lock in wanted.locks if lock.is_conda):
            from gpucheck.conda.install import of_locked

            packages = (entry.package for entry in lock.select(machine).entries)
            install += of_locked([package for package in packages if package.ecosystem == "conda"], machine)
        python = next((package for package in install.packages if package.name == "python"), None)
        if python and "python" not in machine.given and (wanted.brings_python or python.requested):
            machine = with_python(machine, numbers(python.version)[:3], free_threaded=python.build.endswith("t"))
        return install, machine

    def indexes(self, machine: Machine) -> Indexes:
        sources = self.setting.sources
        pins = installer.torch_pins(sources.torch_backend, machine) if sources.torch_backend else []
        own = replace(sources, pins=sources.pins + pins)
        return self._indexes.get(tuple(pins), lambda: Indexes(self.setting.client, own, self.setting.saved))

    def _present(self, wanted: Wanted, earlier: Sequence[Package], *, is_same_python: bool) -> Present:
        """What the resolver finds in place: from conda, from a lock file, or installed."""
        given = {pypi_name(p.name): Candidate(package=p, version=parse_version(p.version)) for p in earlier if p.fits}
        given |= {name: of_project(name, project) for name, project in wanted.local_projects.items()}
        is_fresh = self.request.ignore_installed or wanted.ignores_installed or wanted.brings_python or wanted.conda
        upgrades_all = self.request.upgrade and self.request.installer == "uv"
        environment = self._environment if is_same_python and not (is_fresh or upgrades_all) else None
        return lambda name: given.get(name) or (environment.candidate(name) if environment else None)

    def _installed(self, wanted: Wanted, machine: Machine) -> Install:
        from gpucheck.environment.selection import as_installed

        interpreter = self.setting.interpreter
        if self._environment is None or interpreter is None:
            raise InputError("--installed needs a real interpreter: give --python a path, or leave it out")
        return as_installed(self._environment, interpreter.platform, wanted.entries, machine)

    def _with_evidence(self, install: Install, machine: Machine) -> Install:
        packages, findings = self._inspector.inspect(with_chains(install.packages))
        packages = with_needs(packages, machine.platform)
        suppliers = _possible_suppliers(packages)
        if suppliers:
            packages = parallel(lambda p: self._inspector.listed(p) if p.name in suppliers else p, packages)
        unread = [p.name for p in packages if p.needs and not p.contents and p.artifact and p.artifact.name.tags]
        if self.request.inspect == "never" and unread:
            findings.append(not_checked("Binaries were not read (--inspect never)."))
        return replace(install, packages=tuple(packages), findings=(*install.findings, *findings))

    @cached_property
    def _environment(self) -> "Environment | None":
        from gpucheck.environment.site_packages import Environment

        interpreter = self.setting.interpreter
        return Environment(interpreter.prefix, interpreter.sites) if interpreter else None

    @cached_property
    def _condarc(self) -> "CondaConfig":
        from gpucheck.config import condarc

        return condarc.load()

    @cached_property
    def _conda(self) -> "Conda":
        from gpucheck.conda.install import Conda

        return Conda(self.request, self._condarc, self._store, self.setting.saved)


def _possible_suppliers(packages: Sequence[Package]) -> set[str]:
    """A library that no table accounts for may be in a wheel that was not read."""
    install = by_name(packages)
    seekers = [
        package.name
        for package in packages
        if any(
            need.kind is NeedKind.LIBRARY and not libraries.belongs(need.value, "cuda", "rocm", "torch")
            for need in package.needs
        )
    ]
    return {name for seeker in seekers for name in reachable(seeker, install)} | {
        p.name for p in packages if seekers and p.requested
    }
