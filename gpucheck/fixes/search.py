"""Looks for what would work in one case, the least disruptive first."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from gpucheck.errors import GpucheckError
from gpucheck.fixes import (
    amd_override,
    companions,
    conda_pins,
    missing_libraries,
    other_machine,
    siblings,
    source_builds,
    system_libraries,
    vendor_index,
    versions,
    windows,
)
from gpucheck.fixes.case import Case
from gpucheck.fixes.change import Proposal, texts
from gpucheck.fixes.commands import check, worded
from gpucheck.model.finding import Code, Verdict
from gpucheck.model.report import Fix

MAX_FIXES = 3
log = logging.getLogger("gpucheck")
Found = Proposal | Fix  # a change to the install, or advice to change the machine
Kind = Callable[[Case], Iterator[Found]]
CHANGES: tuple[Kind, ...] = (
    companions.limit_companions,
    companions.torch_for_extensions,
    missing_libraries.headless_builds,
    versions.other_versions,
    siblings.sibling_builds,
    missing_libraries.add_suppliers,
    conda_pins.conda_pins,
    vendor_index.pytorch_build,
    companions.extensions_from_torchs_index,
    windows.last_tensorflow,
)
_FOR_BUILDS: tuple[Kind, ...] = (source_builds.beside_torch, source_builds.with_gpu_switch)
_ADVICE: tuple[Kind, ...] = (
    *_FOR_BUILDS,
    missing_libraries.add_suppliers_to_path,
    system_libraries.system_packages,
    system_libraries.loader_path,
    windows.tensorflow_under_wsl,
    windows.last_tensorflow_with_its_python,
    amd_override.run_as_relative,
    other_machine.other_driver,
    other_machine.other_python,
)


def _other_tag(case: Case) -> Iterator[Found]:
    if case.is_in_image:
        from gpucheck.fixes.scripts import image_edits

        yield from image_edits.other_tag(case)


def _package_lines(case: Case) -> Iterator[Found]:
    if case.is_in_image:
        from gpucheck.fixes.scripts import image_options, image_pythons, package_lines

        yield from package_lines.with_packages(case)
        yield from image_options.with_options(case)
        yield from image_pythons.with_other_python(case)


def search(case: Case, kinds: Sequence[Kind] = (_package_lines, _other_tag, *CHANGES, *_ADVICE)) -> list[Found]:
    """Return the first fix of each kind. Keeping the release, in a build for another CUDA, disrupts least."""
    if not case.faults or case.result.verdict is Verdict.UNKNOWN:
        return []
    if case.having(Code.DRIVER_MISMATCH):  # No package can use a GPU that its driver does not.
        kinds = [kind for kind in kinds if kind is other_machine.other_driver]
    found = _first_of_each(kinds, case)
    proposals = [one for one in found if isinstance(one, Proposal)]
    if not proposals and (lenient := case.beside_builds()):
        return [
            *search(lenient, [kind for kind in kinds if kind not in _FOR_BUILDS]),
            *(one for one in found if one.kind == "build"),
        ]
    if other_machine.other_driver in kinds and all(map(_is_partial_image_edit, found)):  # Nothing mends it all.
        found = [*_first_of_each([other_machine.driver_beside_other_faults], case), *found]
    first = [one for one in proposals if vendor_index.is_nearest(one, proposals, case)]
    ranked = [*first, *(one for one in found if one not in first)]
    # An edit to the image that is not enough comes after the changes that are.
    return sorted(ranked, key=_is_partial_image_edit) if case.is_in_image and proposals else ranked


def _is_partial_image_edit(found: Found) -> bool:
    return isinstance(found, Fix) and found.kind in ("image", "system") and not found.checked


def _first_of_each(kinds: Sequence[Kind], case: Case) -> list[Found]:
    found: list[Found] = []
    for kind in kinds:
        try:
            new = next(kind(case), None)
        except Exception as error:  # The verdict stands, whatever becomes of the advice.
            log.info("A search for fixes stopped: %s", error, exc_info=not isinstance(error, GpucheckError))
        else:
            found += [new] if new and not any(_is_same(new, old) for old in found) else []
    return found


def as_fix(case: Case, found: Found) -> Fix:
    """Return what a report shows. The summary says why a fix was not checked."""
    if isinstance(found, Fix) and found.kind in ("driver", "python") and not (found.command or found.check_command):
        # Only now is it known which machines it is for.
        names = (option.removeprefix("--") for option in found.options[::2])
        return replace(found, check_command=check.as_run(case, **dict(zip(names, found.options[1::2], strict=True))))
    if isinstance(found, Fix):
        return found
    fix = worded(case, found)
    return replace(fix, summary=f"{fix.summary} {found.unchecked_because}") if found.unchecked_because else fix


def _is_same(new: Found, old: Found) -> bool:
    """Two kinds can come to one change, and the user's own indexes can have the build that PyTorch's is named for."""
    if isinstance(new, Fix) or isinstance(old, Fix):
        return new == old
    if new.change.vendor_index is None:
        return new.change == old.change
    return f"torch=={old.versions.get('torch')}" in texts(edit.new for edit in new.change.edits if edit.new)
