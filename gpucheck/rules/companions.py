"""Does a package go with the releases beside it, where no requirement of its own says so?"""

from collections.abc import Iterator

from gpucheck.model.cause import Cause, Topic
from gpucheck.model.companion_needs import Companion, NumpyAbi
from gpucheck.model.finding import Code, Finding
from gpucheck.model.need import Use, of_kind
from gpucheck.rules.build_on_machine import BuildOnMachine


def check_numpy(build: BuildOnMachine) -> Iterator[Finding]:
    needs = sorted(of_kind(build.needs, NumpyAbi), key=lambda need: (need.use is not Use.ALWAYS, need.source))
    need, numpy = next(iter(needs), None), build.install.get("numpy")
    if need and numpy and not need.accepts(numpy.release):
        message = f"It is built for NumPy {need.major}, and the environment has {numpy.label}. It would fail with "
        message += f"{need.failure}. Install numpy<2, or a later release of {build.package.name}."
        cause = Cause(Topic.OTHER_NUMPY, build.package.name)
        yield build.finding(Code.NUMPY_ABI, cause, message, need, certain=need.use is Use.ALWAYS)


def check(build: BuildOnMachine) -> Iterator[Finding]:
    for need in of_kind(build.needs, Companion):
        other = build.install.get(need.name)
        if other and other.release and not need.accepts(other.version):
            message = f"It works only with {need.value}, and the environment has {other.label}. "
            message += f'It would fail with "{need.failure}".'
            code = Code.UNDEFINED_SYMBOL if need.is_about_a_symbol else Code.CONFLICT
            yield build.finding(code, Cause(Topic.COMPANION, need.name), message, need)
