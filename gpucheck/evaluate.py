"""Takes a plan to a result on one machine: steps, then facts, then rules."""

from collections.abc import Callable, Hashable
from dataclasses import replace

from gpucheck.evidence.gather import gather_facts
from gpucheck.evidence.inspection import Inspector, Progress
from gpucheck.install import steps
from gpucheck.install.context import RunContext
from gpucheck.install.environment import Environment
from gpucheck.model.machine import Machine
from gpucheck.model.package import with_chains
from gpucheck.model.plan import Plan
from gpucheck.model.report import Result
from gpucheck.pypi.candidate import Veto
from gpucheck.rules import run as rules
from gpucheck.rules.gate import Gate
from gpucheck.tasks import Memo


class Evaluator:
    """Evaluates plans: the user's on each machine, and those that a search for a fix tries."""

    def __init__(self, context: RunContext, progress: Progress) -> None:
        self.context = context
        self.request = context.request
        self.gate = Gate.of(context.request)
        self._inspector = Inspector(context.store, context.request.inspect, progress)
        self._environments: Memo[Environment] = Memo()

    def result(self, plan: Plan, outline: Machine, detected: Callable[[], Machine]) -> Result:
        """`outline` has the Python and platform. `detected` is called late, so that it runs beside the network."""
        sees_gpu = plan.uses_conda or bool(plan.sources.torch_backend)
        if sees_gpu:
            outline = self._as_installer_sees(detected(), plan)
        environment = self._environments.get(
            _installer_view(outline, sees_gpu=sees_gpu),
            lambda: self._with_facts(steps.run(plan, outline, self.context)),
        )
        machine, own = outline if sees_gpu else detected(), environment.machine
        return self._judged(environment, replace(machine, python=own.python, markers=own.markers))

    def trial(self, plan: Plan, machine: Machine, veto: Veto | None = None) -> Result:
        """Evaluate a possible fix, for which it counts whether it works, and not why it fails."""
        environment = steps.run(plan, machine, self.context, explain=False, veto=veto)
        if environment.has_failed:
            environment = environment._replace(packages=tuple(with_chains(environment.packages)))
        else:
            environment = self._with_facts(environment)
        return self._judged(environment, environment.machine)

    def on_other_machine(self, result: Result, machine: Machine) -> Result:
        """Judge the same packages on a machine for which the installer would choose them too."""
        return self._judged(Environment(machine, packages=result.packages), machine)

    def _as_installer_sees(self, machine: Machine, plan: Plan) -> Machine:
        if not plan.uses_conda:
            return machine
        from gpucheck.config.conda_overrides import with_overrides

        return with_overrides(machine, self.context.condarc.overrides)

    def _with_facts(self, environment: Environment) -> Environment:
        facts = gather_facts(with_chains(environment.packages), environment.machine.platform, self._inspector)
        return environment._replace(packages=facts.packages, problems=environment.problems + facts.problems)

    def _judged(self, environment: Environment, machine: Machine) -> Result:
        result = rules.judge(environment.packages, environment.problems, machine, self.gate)
        return replace(result, sources=environment.sources)


def _installer_view(machine: Machine, *, sees_gpu: bool) -> Hashable:
    """Machines that an installer cannot tell apart share one environment."""
    return machine.python, machine.platform, (machine.cuda, machine.gpus) if sees_gpu else None
