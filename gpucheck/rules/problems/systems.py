"""Words the problems of an image, and of the packages that are added to a system."""

from collections.abc import Iterator

from gpucheck.data import cuda
from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.problems.systems import (
    ImageAssumed,
    OptionOverruled,
    OtherPackageManager,
    StartRequirement,
    SystemPackageDropped,
    SystemPackageLacking,
    UnknownSystemPackages,
    VenvMissing,
)
from gpucheck.model.systems import start_requirements
from gpucheck.rules.problems.base import error, explain, not_checked, warning
from gpucheck.text import clip, listed, numbers


@explain.register
def _image_assumed(problem: ImageAssumed, machine: Machine) -> Iterator[Finding]:
    is_platform_given = "platform" in machine.given and machine.platform.libc is not None
    system = None if is_platform_given else problem.distribution
    if not (problem.is_known or is_platform_given or system):
        system = "a Linux that takes manylinux wheels"
    name = clip(problem.reference.partition("@")[0], 120)
    sentences = []
    if not problem.is_known:
        sentences.append(f"{name} is not in gpucheck's table of images, so its libraries and packages are not known.")
    if system:
        sentences.append(
            f"{name if problem.is_known else 'It'} is assumed to be {system}; give --platform to settle that."
        )
    if problem.other:
        sentences.append(f"gpucheck assumes that {problem.other}.")
    if sentences:
        yield not_checked(problem, " ".join(sentences))


@explain.register
def _option_overruled(problem: OptionOverruled, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, f"The image has {problem.own}, so {problem.option} is not applied.")


@explain.register
def _start_requirement(problem: StartRequirement, machine: Machine) -> Iterator[Finding]:
    gpus = () if machine.is_jetson else machine.working_gpus_of("nvidia")
    outcomes = {gpu: start_requirements.holds(problem.expression, gpu, machine) for gpu in gpus}
    first, own = problem.expression.split()[0], machine.cuda_of_driver or machine.cuda
    if refused := [gpu for gpu, holds in outcomes.items() if holds is False]:
        driver = f"driver {machine.driver} (CUDA {own})" if machine.driver else f"a driver for CUDA {own}"
        message = f"The image's {problem.variable} does not accept the {refused[0].label}"
        message += f" with {driver}. " if own else ". "
        message += f'Where the runtime checks it, the container stops with "unsatisfied condition: {clip(first, 80)}".'
        if first.startswith("cuda>=") and (branch := cuda.first_branch(numbers(first.removeprefix("cuda>=")))):
            message += f" Driver {branch} or newer meets it."
        yield warning(problem, Code.CONTAINER_START, message)
    elif None in outcomes.values() and own:
        message = f"Whether the image's {problem.variable} admits this host depends on the card; give its name."
        yield not_checked(problem, message)


@explain.register
def _unknown_packages(problem: UnknownSystemPackages, machine: Machine) -> Iterator[Finding]:
    names = listed([clip(name, 60) for name in problem.names], 4)
    yield not_checked(problem, f"What comes with {names} is not known, so missing system libraries may go unnoticed.")


@explain.register
def _other_manager(problem: OtherPackageManager, machine: Machine) -> Iterator[Finding]:
    message = (
        f"{problem.distribution} has no {problem.manager}, so the line would fail. It installs with {problem.own}."
    )
    yield error(problem, Code.NOT_FOUND, message)


@explain.register
def _dropped(problem: SystemPackageDropped, machine: Machine) -> Iterator[Finding]:
    message = f"{problem.distribution} no longer has {problem.name}, so apt would stop with "
    message += f'"has no installation candidate". Install {problem.successor} instead.'
    yield error(problem, Code.NOT_FOUND, message)


@explain.register
def _lacking(problem: SystemPackageLacking, machine: Machine) -> Iterator[Finding]:
    message = f"{problem.distribution} has no {problem.name}, so apt would stop, unless another repository was added."
    yield warning(problem, Code.NOT_FOUND, message)


@explain.register
def _venv_missing(problem: VenvMissing, machine: Machine) -> Iterator[Finding]:
    yield error(
        problem, Code.NOT_FOUND, f'venv would stop with "ensurepip is not available". Install {problem.name} first.'
    )
