"""The fix that starts from another tag of the base image."""

import re
from collections.abc import Iterator
from itertools import islice

from gpucheck.data import libraries
from gpucheck.fixes.case import Case
from gpucheck.fixes.change import not_enough
from gpucheck.fixes.scripts import image_tags, line_edits
from gpucheck.fixes.scripts.line_edits import Claim, LineEdit
from gpucheck.fixes.system_libraries import absent_libraries
from gpucheck.model.finding import Code
from gpucheck.model.location import Location
from gpucheck.model.report import Fix, Result
from gpucheck.model.sequence import ResumeStage
from gpucheck.model.systems.image import Image
from gpucheck.model.systems.image_families import describe
from gpucheck.model.systems.image_reference import Reference
from gpucheck.model.systems.system import StartImage, SystemPackages
from gpucheck.model.systems.system_contents import contents

_MAX_TRIALS = 8
_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")


def other_tag(case: Case) -> Iterator[Fix]:
    start, _ = final_stage(case)
    if start is None or start.image.family is None:
        return
    fallback = None
    for reference in islice(dict.fromkeys(_candidates(case, start.image)), _MAX_TRIALS):
        option = reference if start.line.location.line is None else None
        changes = [] if option else list(_edits(case, start, reference))
        if not (option or changes):
            return
        trials = [line_edits.tried(one, changes, option) for one in (case.origin, *case.others)]
        summary = f"Start from {reference}."
        if all(trial.result.passes for trial in trials) and _is_solved(case, trials[0].result):
            claim = Claim.of_passing(trials, summary)
            yield line_edits.as_fix(case, "image", claim.summary, changes, checked=claim.is_checked, image=option)
            return
        if fallback is None and _is_step_forward(case, trials[0].result):
            summary = not_enough(summary, trials[0].result)
            fallback = line_edits.as_fix(case, "image", summary, changes, checked=False, image=option)
    yield from filter(None, [fallback])


def final_stage(case: Case, until: Location | None = None) -> tuple[StartImage | None, list[SystemPackages]]:
    """Return the image that the last stage goes back to, and the lines that have added packages to it since.

    With `until`, the file is taken to end at that line.
    """
    start: StartImage | None = None
    starts: dict[str, StartImage | None] = {}
    added: dict[str, list[SystemPackages]] = {}
    lines: list[SystemPackages] = []
    for action in case.plan.actions:
        if until and action.line.location.file == until.file and (action.line.location.line or 0) > (until.line or 0):
            break
        if isinstance(action, StartImage):
            start = starts[action.stage] = action
            lines = added[action.stage] = []
        elif isinstance(action, ResumeStage):
            start = starts[action.stage] = starts[action.parent]
            lines = added[action.stage] = list(added[action.parent])
        elif isinstance(action, SystemPackages):
            lines.append(action)
    return start, lines


def _candidates(case: Case, image: Image) -> Iterator[str]:
    is_alpine = case.machine.platform.libc == "musl"
    if case.having(Code.LIBC) or (is_alpine and case.having(Code.SOURCE_ONLY, Code.BUILD_TOOLCHAIN)):
        yield from image_tags.with_other_distribution(image)
    if case.having(Code.PYTHON_VERSION, Code.PYTHON_ABI):
        yield from image_tags.with_other_python(image)
    if lacking := _lacking_of_cuda(case.result):
        releases = [image, *map(describe, image_tags.with_other_cuda(image))]
        references = (reference for one in releases for reference in (one.reference, *image_tags.with_more(one)))
        yield from (one for one in references if lacking <= contents(describe(one), ()).libraries)
    if case.having(Code.BUILD_TOOLCHAIN):
        yield from (one for one in image_tags.with_more(image) if "devel" in one)
    is_about_own_torch = any(one.installed for one in case.packages_of(case.having(Code.DRIVER_TOO_OLD, Code.GPU_ARCH)))
    if is_about_own_torch or case.having(Code.CONTAINER_START):
        yield from image_tags.with_other_cuda(image)
    if is_about_own_torch and case.having(Code.GPU_ARCH):
        yield from image_tags.with_later_torch(image)


def _is_solved(case: Case, result: Result) -> bool:
    """A torch that lacks the GPU too is no fix, though its row in the table is only good for a warning."""
    lacks_gpu = any(finding.code is Code.GPU_ARCH and finding.needs_attention for finding in result.findings)
    return case.is_solved_by(result) and not (lacks_gpu and case.having(Code.GPU_ARCH))


def _is_step_forward(case: Case, result: Result) -> bool:
    """Whether the faults of the platform are gone, or else CUDA's libraries are there at no cost in other faults."""
    of_platform = {Code.LIBC, Code.PYTHON_VERSION, Code.PYTHON_ABI}
    before, after = ({one.code for one in its.findings if one.blocks} for its in (case.result, result))
    if before & of_platform:
        return after.isdisjoint(of_platform)
    return bool(_lacking_of_cuda(case.result)) and not _lacking_of_cuda(result) and after <= before


def _lacking_of_cuda(result: Result) -> set[str]:
    return {one.soname.name for one in absent_libraries(result) if libraries.belongs(one.soname.name, "cuda")}


def _edits(case: Case, start: StartImage, reference: str) -> Iterator[LineEdit]:
    """A stage that builds for the last one has to move with it."""
    old, new = (Reference.parse(one).tag.split("-") for one in (start.image.reference, reference))
    moved = dict(zip(old, new, strict=True)) if len(old) == len(new) else {}
    for action in case.plan.actions:
        if not isinstance(action, StartImage) or action.image.family != start.image.family:
            continue
        own = Reference.parse(action.image.reference)
        tag = "-".join(moved.get(part, part) for part in own.tag.split("-"))
        if action.image.reference == start.image.reference:
            yield from _naming(case, action, reference)
        elif tag != own.tag:
            yield from _naming(case, action, f"{own.name}:{tag}")


def _naming(case: Case, start: StartImage, reference: str) -> list[LineEdit]:
    """Change the defaults of the ARGs in a FROM line, if that is enough; else the name in the line itself."""
    place = start.line.location
    word = re.search(r"(?i:FROM)\s+(?:--\S+\s+)*(\S+)", line_edits.line_at(case, place))
    if word is None:
        return []
    names = [braced or bare for braced, bare in _VARIABLE.findall(word[1])]
    pattern = "(.*?)".join(map(re.escape, _VARIABLE.split(word[1].strip("\"'"))[::3]))
    old, new = re.fullmatch(pattern, start.image.reference), re.fullmatch(pattern, reference)
    if names and old and new:
        changed = [one for one in zip(names, old.groups(), new.groups(), strict=True) if one[1] != one[2]]
        defaults = [_of_default(case, place, *one) for one in changed]
        if all(defaults):
            return list(filter(None, defaults))
    return [LineEdit(place, *word.span(1), reference)]


def _of_default(case: Case, before: Location, name: str, old: str, new: str) -> LineEdit | None:
    if any(given.partition("=")[0] == name for given in case.request.build_arg):
        return None
    for place in (Location(before.file, number) for number in range(1, before.line or 1)):
        pattern = rf"""\s*(?i:ARG)\s+(?:.*\s)?{name}=["']?({re.escape(old)})["']?(\s|$)"""
        if default := re.match(pattern, line_edits.line_at(case, place)):
            return LineEdit(place, *default.span(1), new)
    return None
