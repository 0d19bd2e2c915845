"""Words the problems of choosing and reading wheels and sdists."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.problems.pypi import SourceBuild
from gpucheck.rules.problems.base import error, explain
from gpucheck.text import listed

_TOOL_NAMES = {"cc": "a C compiler", "c++": "a C++ compiler", "cargo": "Rust", "fortran": "a Fortran compiler"}


@explain.register
def _source_build(problem: SourceBuild, machine: Machine) -> Iterator[Finding]:
    message = "The installer would take the sdist, since this release has no wheel for the machine. "
    if problem.is_stub:
        message += "That is a stub, whose build downloads the real wheel from its vendor."
    elif problem.tools:
        message += _tools_sentence(_for_this_vendor(problem.tools, machine), machine)
    else:
        message += "It seems to hold native code, which would be compiled."
    yield replace(error(problem, Code.SOURCE_ONLY, message, problem.file, problem.evidence), buildable=True)


def _for_this_vendor(tools: Sequence[str], machine: Machine) -> Sequence[str]:
    """Where there are sources for both vendors' GPUs, those for the other one are left out of the build."""
    if "nvcc" not in tools or "hipcc" not in tools:
        return tools
    unused = "nvcc" if machine.gpus_of("amd") and not machine.gpus_of("nvidia") else "hipcc"
    return [tool for tool in tools if tool != unused]


def _tools_sentence(tools: Sequence[str], machine: Machine) -> str:
    needs = f"Building it needs {listed(_TOOL_NAMES.get(tool, tool) for tool in tools)}"
    if machine.tools is None:
        return f"{needs}."
    lacking = [_TOOL_NAMES.get(tool, tool) for tool in tools if tool not in machine.tools]
    return f"{needs}; the machine lacks {listed(lacking)}." if lacking else f"{needs}, which the machine has."
