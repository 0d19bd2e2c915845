"""Takes a plan to a result on one machine: steps, then facts, then rules."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import replace

from gpucheck.evidence.gather import gather_facts
from gpucheck.evidence.inspection import Inspector, Progress
from gpucheck.evidence.package_files import PackageFiles
from gpucheck.install import steps
from gpucheck.install.context import RunContext
from gpucheck.install.environment import Environment, Site
from gpucheck.install.surroundings import surroundings
from gpucheck.machine.describe import Machines
from gpucheck.model.facts import Facts
from gpucheck.model.machine import Machine
from gpucheck.model.package import with_chains
from gpucheck.model.plan import Plan
from gpucheck.model.problems.base import Problem
from gpucheck.model.problems.pypi import SdistChosen
from gpucheck.model.report import Result
from gpucheck.model.request import Depth
from gpucheck.rules import run as rules
from gpucheck.rules.gate import Gate
from gpucheck.tasks import Memo


class Evaluator:
    """Evaluates plans: the user's on each machine, and those that a search for a fix tries."""

    def __init__(self, context: RunContext, progress: Progress) -> None:
        self.context = context
        self.request = context.request
        self.gate = Gate.of(context.request)
        self.files = PackageFiles(context.store)
        self.review: Callable[[Result], Result] = lambda result: result  # A baseline excuses its findings here.
        self._progress = progress
        self._gathered: Memo[tuple[Environment, Facts]] = Memo()
        self._of_twins: Memo[Result] = Memo()

    def result(self, plan: Plan, machines: Machines, index: int) -> Result:
        """The result for one machine. Its GPUs are asked for last, since a driver can take a second to answer."""
        if sees_gpu(plan):
            machine = self.as_installer_sees(machines.complete.result()[index], plan)
            examined = self.examined(plan, machine)
        else:
            examined = self.examined(plan, machines.outlines[index], lambda: machines.systems.result()[index])
            machine = machines.complete.result()[index]
        result = self.review(self._shared_with_twins(*examined, machine))
        if "python" in result.machine.assumed:  # An image's name can leave it open too.
            machine = replace(machine, python=result.machine.python, assumed=machine.assumed | {"python"})
        if not machine.assumed:
            return result
        from gpucheck.install.assumptions import reconsidered

        return reconsidered(result, plan, machine, self.context, self._judged_afresh)

    def _shared_with_twins(self, environment: Environment, facts: Facts, machine: Machine) -> Result:
        """Machines that differ only in their names are judged once."""
        key = id(facts), machine.without_name()
        result = self._of_twins.get(key, lambda: self._unreviewed(environment, facts, machine))
        if result.machine.name == machine.name:
            return result
        host = result.host and replace(result.host, name=machine.name)
        return replace(result, machine=replace(result.machine, name=machine.name), host=host)

    def _judged_afresh(self, environment: Environment, machine: Machine) -> Result:
        return self.judged(environment, self.gather(environment, machine, self.request.inspect), machine)

    def examined(
        self, plan: Plan, machine: Machine, with_libraries: Callable[[], Machine] | None = None
    ) -> tuple[Environment, Facts]:
        """The environment that a plan leaves, and its facts. `with_libraries` completes an outline of the machine."""

        def examine() -> tuple[Environment, Facts]:
            environment = steps.run(plan, machine, self.context)
            system = with_libraries() if with_libraries else machine
            return environment, self.gather(environment, system, self.request.inspect)

        return self._gathered.get(installer_view(machine, plan), examine)

    def gather(
        self, environment: Environment, machine: Machine, depth: Depth, uninstalled: Collection[str] = ()
    ) -> Facts:
        """The facts of an environment. `uninstalled` names the packages that a fix removes first."""
        around = surroundings(environment)
        if gone := tuple(package for package in around.bystanders if package.name in uninstalled):
            staying = tuple(package for package in around.bystanders if package.name not in uninstalled)
            around = around._replace(bystanders=staying, removed=around.removed + gone)
        packages = [package for package in environment.packages if not package.is_left_over]
        around = around._replace(bystanders=(*around.bystanders, *(p for p in environment.packages if p.is_left_over)))
        inspector = Inspector(self.files, depth, self._progress, best_effort=bool(self.context.saved))
        machine = as_left_by(environment, machine) if environment.system else machine
        facts = gather_facts(with_chains(packages), around, machine, inspector)
        return facts._replace(problems=environment.problems + facts.problems)

    def judged(self, environment: Environment, facts: Facts, machine: Machine) -> Result:
        """The result on a machine, with the Python and the system that the steps have left it."""
        return self.review(self._unreviewed(environment, facts, machine))

    def _unreviewed(self, environment: Environment, facts: Facts, machine: Machine) -> Result:
        if any(isinstance(problem, SdistChosen) for problem in facts.problems):
            machine = machine.with_toolchain()
        met_on = {problem: _at_site(problem, site, machine) for problem, site in environment.sites.items()}
        result = rules.judge(facts._replace(met_on=met_on), as_left_by(environment, machine), self.gate)
        host = machine if environment.system else None
        return replace(result, sources=environment.sources, steps=environment.steps, host=host)

    def on_other_machine(self, result: Result, machine: Machine) -> Result:
        """Judge the same packages on a machine for which the installer would choose them too."""
        return self.review(rules.judge(Facts(result.packages), machine, self.gate))

    def as_installer_sees(self, machine: Machine, plan: Plan) -> Machine:
        if not plan.uses_conda or (plan.sequence and plan.sequence.has_image):
            return machine
        from gpucheck.config.conda_overrides import with_overrides

        return with_overrides(machine, self.context.condarc.overrides)


def as_left_by(environment: Environment, machine: Machine) -> Machine:
    """Return the machine on which the environment's packages run."""
    own = environment.machine
    if environment.system:
        from gpucheck.install.system_machine import as_machine

        machine = as_machine(environment.system, replace(machine, python=own.python))
    overruled = {"python"} - own.given  # A conda lock file brings its Python, whatever was given.
    assumed = machine.assumed - {"python"} | own.assumed & {"python"}
    left = replace(machine, python=own.python, markers=own.markers, given=machine.given - overruled, assumed=assumed)
    return machine if left == machine else left  # A fleet's trials would each hold a copy.


def _at_site(problem: Problem, site: Site, machine: Machine) -> Machine:
    """A source build sees no GPU in an image, but what it builds is for the machine's."""
    from gpucheck.install.system_machine import as_machine

    building = replace(as_machine(site.system, machine, is_building=True), python=site.python)
    return replace(building, gpus=machine.gpus) if isinstance(problem, SdistChosen) else building


def installer_view(machine: Machine, plan: Plan) -> Hashable:
    """Machines that an installer cannot tell apart share one environment."""
    of_gpu = (machine.cuda, machine.driver, machine.gpus) if sees_gpu(plan) else None
    return machine.python, machine.platform, machine.listed, of_gpu


def sees_gpu(plan: Plan) -> bool:
    """Whether what is installed can depend on the GPU or its driver."""
    return plan.uses_conda or has_torch_backend(plan)


def has_torch_backend(plan: Plan) -> bool:
    commands = plan.installers.values()
    return bool(plan.sources.torch_backend) or any(one.sources.torch_backend for one in commands)
