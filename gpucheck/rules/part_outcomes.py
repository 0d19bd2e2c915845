"""What becomes of each part of a package on one machine, and whether the package can do without it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from gpucheck.data import libraries
from gpucheck.graph import Subset, merged
from gpucheck.model.loading import Absent, Loading, Part, Undefined
from gpucheck.model.need import Runtime, Use
from gpucheck.rules import rocm
from gpucheck.rules.build_on_machine import BuildOnMachine
from gpucheck.values import Soname

_TORCH_IN_NAME = re.compile(r"torch[_-]?([12])[._]?(\d{1,2})(?!\d)")


class State(IntEnum):
    """How a part fares; a higher one is worse."""

    LOADS = 0  # or was not read
    DOUBTFUL = 1
    FAILS = 2


class Outcome(NamedTuple):
    """One part on one machine."""

    part: Part
    missing: Subset[Absent]  # surely not there
    doubtful: Subset[Absent]  # not known to be there
    undefined: Subset[Undefined]
    is_required: bool = False
    has_other_builds: bool = False  # and none of them fares better

    @property
    def state(self) -> State:
        if self.missing or self.undefined:
            return State.FAILS
        return State.DOUBTFUL if self.doubtful else State.LOADS


def not_found(found: Iterable[Outcome]) -> list[Absent]:
    """Return the libraries that these parts lack, surely or perhaps."""
    return merged(absent for outcome in found for absent in (outcome.missing, outcome.doubtful))


def outcomes(build: BuildOnMachine) -> list[Outcome]:
    """Return the best outcome of each family of parts, since one of a family is enough."""
    loading = build.package.loading
    if loading is None:
        return []
    usable = _usable_outcomes(loading, build)
    of_torch = loading.undefined.where(lambda symbol: symbol.is_torchs)
    linked = [outcome for outcome in usable if not outcome.part.is_opened_by_name]
    worst_for_all = min((outcome.state for outcome in linked), default=State.LOADS)
    families: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in usable:
        if outcome.part.alternative in (None, build.alternative) or worst_for_all:
            families[outcome.part.family].append(outcome)
    found = []
    for members in families.values():
        best = min(reversed(members), key=lambda outcome: (outcome.state, len(outcome.missing), not outcome.undefined))
        is_as_bad_as_all = not best.part.is_opened_by_name and best.state == worst_for_all != State.LOADS
        is_required = any(_is_required(member.part, build) for member in members)
        # An extension for another torch fails when its operators are first used, if not at its import.
        is_required |= len(members) == 1 and bool(best.undefined & of_torch)
        is_required |= is_as_bad_as_all and not best.part.is_tried
        is_required &= not build.package.catches_load_errors
        found.append(best._replace(is_required=is_required, has_other_builds=len(members) > 1))
    return found


def _usable_outcomes(loading: Loading, build: BuildOnMachine) -> list[Outcome]:
    linked = _Lacking.of(loading.absent, build, is_opened_by_name=False)
    return [
        _outcome(part, _Lacking.of(part.absent, build, is_opened_by_name=True) if part.is_opened_by_name else linked)
        for part in loading.parts
        if _could_be_used(part, build)
    ]


def _could_be_used(part: Part, build: BuildOnMachine) -> bool:
    """Without NVIDIA's driver, what links it cannot load, which the rule on a GPU's presence tells."""
    machine = build.machine
    has_driver = not part.needs_driver or machine.gpus is None or bool(machine.gpus_of("nvidia"))
    return has_driver and not _is_for_another_torch(part, build)


def _is_for_another_torch(part: Part, build: BuildOnMachine) -> bool:
    """A wheel with a library named for each of several releases of torch loads that of the torch which it finds."""
    torch, contents, own = build.install.get("torch"), build.package.contents, _torch_named_in(part.path)
    if not (own and torch and contents) or own == torch.release.series:
        return False
    return any(_torch_named_in(library.path) not in (None, own) for library in contents.libraries)


def _torch_named_in(path: str) -> tuple[int, int] | None:
    found = _TORCH_IN_NAME.search(path)
    return (int(found[1]), int(found[2])) if found else None


def _is_required(part: Part, build: BuildOnMachine) -> bool:
    """The GPU part counts where there is a GPU, since that is what the package was installed for."""
    uses_gpu = build.machine.gpus is None or bool(build.gpus)
    is_gpu_build = build.built_for is not None and build.built_for.is_cuda_or_rocm
    if is_gpu_build and uses_gpu and part.use is not Use.OPTIONAL:
        return True
    return part.use is Use.ALWAYS and not part.is_tried


class _Lacking(NamedTuple):
    """The absent libraries that the machine does not supply either."""

    perhaps: Subset[Absent]
    surely: Subset[Absent]
    surely_on_gpu: Subset[Absent]  # By the time that it uses the GPU, the program may well have imported torch.

    @classmethod
    def of(cls, absent: Subset[Absent], build: BuildOnMachine, *, is_opened_by_name: bool) -> "_Lacking":
        perhaps = absent.where(lambda one: not _is_on_machine(one.soname, build, is_opened_by_name=is_opened_by_name))
        surely = perhaps.where(lambda one: not one.is_doubtful and _is_known_to_lack(one, build))
        return cls(perhaps, surely, surely.where(lambda one: not one.is_loaded_by_torch))


def _outcome(part: Part, lacking: _Lacking) -> Outcome:
    missing = part.absent & (lacking.surely_on_gpu if part.use is Use.ON_GPU else lacking.surely)
    # Symbols of a library that is missing are no fault of their own.
    undefined = Subset() if missing else part.undefined
    return Outcome(part, missing, (part.absent & lacking.perhaps) - missing, undefined)


def _is_known_to_lack(absent: Absent, build: BuildOnMachine) -> bool:
    machine, name = build.machine, absent.soname.name
    if libraries.belongs(name, "torch") and machine.platform.os == "linux" and "torch" in build.install:
        return True  # What the torch of the install lacks of its own libraries, no system supplies.
    may_have_toolkit = machine.tools is None or "nvcc" in machine.tools
    if build.known.finds_toolkit and may_have_toolkit and libraries.belongs(name, "cuda"):
        return False  # It also looks where the loader does not.
    return machine.would_list(name)


def _is_on_machine(soname: Soname, build: BuildOnMachine, *, is_opened_by_name: bool) -> bool:
    found = build.machine.libraries or frozenset()
    if soname.name in found or soname.name.lower() in found:
        return True
    if libraries.belongs(soname.name, "rocm") and build.built_for and build.built_for.runtime is Runtime.ROCM:
        # The ROCm rule covers the runtime itself, and all of ROCm where it is absent or not listed.
        is_covered = libraries.belongs(soname.name, "hip") or not any("amdhip" in name for name in found)
        return rocm.brings_rocm(build) or (is_covered and not rocm.has_no_use_for_rocm(build))
    # Our table gives a library by its major, and files spell that in several ways.
    stem = soname.stem.removeprefix("lib")
    return is_opened_by_name and any(stem in name and soname.is_same_library(Soname.parse(name)) for name in found)
