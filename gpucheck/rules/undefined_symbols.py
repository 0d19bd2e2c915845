"""Words the findings for symbols that a package needs and nothing defines."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpucheck.model.cause import Cause, Topic
from gpucheck.model.finding import Code, Finding
from gpucheck.model.loading import Undefined
from gpucheck.model.package import torch_in
from gpucheck.rules.build_on_machine import BuildOnMachine, would_fail
from gpucheck.text import clip, counted


def for_another_torch(build: BuildOnMachine, undefined: Sequence[Undefined]) -> Finding:
    first = undefined[0]
    message = f"It is built for another torch: {what_is_lacking(build, undefined)}. {would_fail(build.package)} with "
    message += f"{_loader_error(first)}, or with an operator that does not exist."
    cause = Cause(Topic.OTHER_TORCH, build.package.name)
    return replace(build.finding(Code.TORCH_ABI, cause, message), evidence=(first.needed_by,))


def undefined_symbol(build: BuildOnMachine, undefined: Sequence[Undefined]) -> Finding:
    first = undefined[0]
    message = f"{what_is_lacking(build, undefined)}. {would_fail(build.package)} with {_loader_error(first)}."
    cause = Cause(Topic.UNDEFINED_SYMBOL, (first.needed_by, first.symbol, first.version))
    return replace(build.finding(Code.UNDEFINED_SYMBOL, cause, message), evidence=(first.needed_by,))


def what_is_lacking(build: BuildOnMachine, undefined: Sequence[Undefined]) -> str:
    """Which file needs which symbol, and what should have defined it."""
    first, torch = undefined[0], torch_in(build.install)
    if first.is_torchs and torch:
        lacker = f"{torch.label} does not define"
    elif first.expected_in:
        lacker = f"{first.expected_in.path} of {build.owner_of(first.expected_in)} does not define"
    else:
        lacker = "nothing in the environment defines"
    return f"{first.needed_by} needs {_symbols(undefined)}, which {lacker}"


def unlisted_torch(build: BuildOnMachine) -> Iterator[Finding]:
    loading, torch = build.package.loading, torch_in(build.install)
    if loading and loading.calls_torch and not loading.are_torchs_exports_known and torch and torch.contents:
        message = (
            f"It is only partly checked against {torch.label}, a build that is not in gpucheck's tables: "
            "only the symbols of libc10 were compared."
        )
        yield build.note(Cause(Topic.UNLISTED_TORCH), message)


def _symbols(undefined: Sequence[Undefined]) -> str:
    """The first by its name, with a count of the others in that file."""
    from gpucheck.model.demangle import demangle  # Most runs have no symbol to name.

    first = undefined[0]
    name = clip(demangle(first.symbol), 120) if first.symbol else f"the version {first.version}"
    others = len({one for one in undefined if one.needed_by == first.needed_by and one.symbol} - {first})
    noun = "more symbol" if first.symbol else "symbol"
    return f"{name} and {counted(others, noun)}" if others else name


def _loader_error(undefined: Undefined) -> str:
    if undefined.symbol is None:
        return f'"version `{undefined.version}\' not found"'
    version = f", version {undefined.version}" if undefined.version else ""
    return f'"undefined symbol: {clip(undefined.symbol, 160)}{version}"'
