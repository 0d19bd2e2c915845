"""One stage of a Dockerfile, or the machine on which a script runs: a system with its Python environments."""

from dataclasses import replace
from pathlib import Path

from gpucheck.environment.site_packages import SitePackages
from gpucheck.install import system
from gpucheck.install.commands import Tracked
from gpucheck.install.environment import Environment
from gpucheck.install.system_machine import as_machine
from gpucheck.machine import values
from gpucheck.machine.describe import with_python
from gpucheck.model.machine import Machine
from gpucheck.model.sequence import OWN_ENVIRONMENT, NewEnvironment
from gpucheck.model.systems.system import System


class Stage:
    """Its environments by their keys. One that no action has made is there all the same, with unknown packages."""

    def __init__(self, on: System, host: Machine) -> None:
        self.system = on
        self._host = host
        self._untold = system.with_untold_python(on, host)
        self._environments: dict[str, Tracked] = {}
        self._aliases: dict[str, str] = {}

    @classmethod
    def of_host(cls, own: Environment) -> "Stage":
        stage = cls(System(), own.machine)
        stage[OWN_ENVIRONMENT] = Tracked(own, is_known=own.on_disk is not None)
        return stage

    def copy(self) -> "Stage":
        other = Stage(self.system, self._host)
        other._environments, other._aliases = dict(self._environments), dict(self._aliases)
        return other

    def __getitem__(self, key: str) -> Tracked:
        known = self._environments.get(self._aliases.get(key, key))
        return known or Tracked(Environment(self._untold), is_known=False)

    def __setitem__(self, key: str, tracked: Tracked) -> None:
        self._environments[self._aliases.get(key, key)] = tracked

    def while_building(self, key: str) -> Tracked:
        """Return an environment with the machine that an installer finds around it now."""
        tracked = self[key]
        own = tracked.environment.machine
        around = as_machine(self.system, self._host, is_building=True)
        given = around.given - ({"python"} - own.given)
        assumed = around.assumed - {"python"} | own.assumed & {"python"}
        machine = around if own.python == around.python else _with_python(around, own)
        machine = replace(machine, given=given, assumed=assumed)
        return tracked._replace(environment=tracked.environment._replace(machine=machine))

    def create(self, action: NewEnvironment) -> None:
        base = self[action.base] if action.base is not None else Tracked(Environment(self._untold))
        machine = base.environment.machine
        self._aliases.pop(action.environment, None)
        if action.is_python_assumed and "python" in self._host.assumed:  # Another guess is being tried.
            machine = self._host
        elif action.python:
            python = values.python(action.python, as_machine(self.system, self._host).platform)
            is_same = (
                python.abi == machine.python.abi and python.version == machine.python.version[: len(python.version)]
            )
            if is_same and action.may_be_own:
                self._aliases[action.environment] = OWN_ENVIRONMENT
                return
            if not is_same or self.system.image:
                assumed = machine.assumed | {"python"} if action.is_python_assumed else machine.assumed - {"python"}
                machine = replace(machine, python=python, given=machine.given - {"python"}, assumed=assumed)
        if action.is_on_disk:
            on_disk = SitePackages.in_folder(Path(action.environment), machine.python)
            self[action.environment] = Tracked(Environment(machine, on_disk), is_known=not action.sees_base)
        elif action.sees_base:
            self[action.environment] = base._replace(is_in_use=False)
        else:
            self[action.environment] = Tracked(Environment(machine), is_known=action.is_empty)

    def in_use(self) -> list[str]:
        """The environments into which the user has installed more than tools."""
        return [key for key, tracked in self._environments.items() if tracked.is_in_use]

    def judged(self, active: str | None) -> str:
        """Return the environment that the verdict is on: of those in use, the active one, else the last changed.

        Where a script activates none, the user may go on to run any, so those with GPU packages come first.
        """
        active = self._aliases.get(active, active) if active is not None else None
        keys = self.in_use() or [key for key, one in self._environments.items() if one.disturbed_by]
        if active == OWN_ENVIRONMENT:
            keys = [key for key in keys if any(package.known for package in self[key].environment.packages)] or keys
        elif active is not None and not keys:
            return active
        if active is not None and active in keys:
            return active
        return max(keys or self._environments, key=lambda key: self[key].last_change, default=OWN_ENVIRONMENT)


def _with_python(machine: Machine, own: Machine) -> Machine:
    return replace(with_python(machine, own.python.version), python=own.python)
