"""The fix that edits an image's apt, apk or dnf line: a package that is missing, or one that was dropped."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpucheck.data import libraries
from gpucheck.fixes.case import Case
from gpucheck.fixes.commands import edits
from gpucheck.fixes.scripts import line_edits
from gpucheck.fixes.scripts.image_edits import final_stage
from gpucheck.fixes.scripts.line_edits import LineEdit
from gpucheck.fixes.system_libraries import absent_libraries
from gpucheck.model.problems.shell import ProgramMissing
from gpucheck.model.problems.systems import SystemPackageDropped, VenvMissing
from gpucheck.model.report import Fix
from gpucheck.model.systems.system import StartImage, SystemPackages
from gpucheck.model.systems.system_contents import contents
from gpucheck.text import listed

_COMMANDS = {
    "apt": "apt-get update && apt-get install -y --no-install-recommends",
    "apk": "apk add --no-cache",
    "dnf": "dnf install -y",
}


def with_packages(case: Case) -> Iterator[Fix]:
    tools = {finding.location: name for finding in case.faults if (name := _package_of_tool(finding.cause, case))}
    start, lines = final_stage(case, until=next(iter(tools), None))
    dropped = [finding.cause for finding in case.faults if isinstance(finding.cause, SystemPackageDropped)]
    renamed = [edit for one in dropped if (edit := _renaming(case, one))]
    wanted = dict.fromkeys(tools.values()) or _suppliers(case)
    names = [name for name in wanted if name not in {one.successor for one in dropped}]
    if start is None or not (renamed or names):
        return
    names = names if tools else _without_dependencies(names, start)
    summaries = [f"Take {one.successor} in place of {one.name}." for one in dropped]
    summaries += [f"Install {listed(names)} in the image."] if names else []
    summary = " ".join(summaries)
    added = next(filter(None, (_adding(case, line, names) for line in reversed(lines))), None) if names else None
    if names and added is None:
        yield from _with_new_line(case, start, names, summary, renamed)
        return
    changes = [*renamed, *filter(None, [added])]
    if claim := line_edits.claim_for(case, changes, summary):
        yield line_edits.as_fix(case, "system", claim.summary, changes, checked=claim.is_checked)


def _package_of_tool(cause: object, case: Case) -> str | None:
    """Return the package of the distribution that brings a missing git, pip or venv."""
    if isinstance(cause, ProgramMissing) and cause.program == "git":
        return "git"
    if isinstance(cause, ProgramMissing) and cause.program in ("pip", "pip3"):
        return "py3-pip" if case.machine.package_manager == "apk" else "python3-pip"
    return cause.name if isinstance(cause, VenvMissing) else None


def _suppliers(case: Case) -> list[str]:
    manager = case.machine.package_manager
    if manager is None:
        return []
    found = (libraries.system_package(one.soname, manager) for one in absent_libraries(case.result) if not one.stranded)
    # A remark after a name says that today's systems no longer have it.
    return list(dict.fromkeys(name for name in found if name and " " not in name))


def _without_dependencies(names: list[str], start: StartImage) -> list[str]:
    """Leave out a package that another of them brings, as libgl1 brings libxcb1."""

    def libraries_with(chosen: list[str]) -> frozenset[str]:
        return contents(start.image, (SystemPackages(start.line, tuple(chosen), recommends=False),)).libraries

    wanted, of_image = libraries_with(names), libraries_with([])
    for name in list(names):
        others = [other for other in names if other != name]
        if libraries_with([name]) != of_image and libraries_with(others) == wanted:
            names = others
    return names


def _with_new_line(
    case: Case, start: StartImage, names: Sequence[str], summary: str, renamed: Sequence[LineEdit]
) -> Iterator[Fix]:
    """It goes right below FROM, where the user is still the image's own, and that is most often root."""
    command, place = f"{_COMMANDS[case.machine.package_manager or 'apt']} {' '.join(names)}", start.line.location
    text = line_edits.line_at(case, place) if place.line else ""
    if not text or text.endswith(("\\", "`")):
        yield Fix(kind="system", summary=summary, command=command)
        return
    new_line = LineEdit(place, len(text), len(text), f"\nRUN {command}")
    if claim := line_edits.claim_for(case, [*renamed, new_line], summary):
        fix = line_edits.as_fix(case, "system", claim.summary, renamed, checked=claim.is_checked)
        yield replace(fix, edits=(edits.adding(place, [f"RUN {command}"]), *fix.edits))


def _renaming(case: Case, dropped: SystemPackageDropped) -> LineEdit | None:
    place = dropped.location
    word = _word(line_edits.line_at(case, place), dropped.name) if place else None
    return LineEdit(place, *word.span(), dropped.successor) if place and word else None


def _adding(case: Case, line: SystemPackages, names: Sequence[str]) -> LineEdit | None:
    """Put the names before the line's first package. A virtual package of apk is likely to be deleted again."""
    if (
        line.removes
        or line.may_fail
        or not line.names
        or re.search(r"--virtual|\b(dpkg|rpm|apt-mark)\b", line.line.text)
    ):
        return None
    text = line_edits.line_at(case, line.places[0])
    verb = re.search(r"\b(install|add)\b(?!-)", text) if line.places[0] == line.line.location else None
    word = _word(text, line.names[0], verb.end() if verb else 0)
    if word is None or text[: word.start()].endswith(("'", '"')):
        return None
    return LineEdit(line.places[0], word.start(), word.start(), f"{' '.join(names)} ")


def _word(text: str, name: str, start: int = 0) -> re.Match[str] | None:
    return re.compile(rf"""(?<![^\s"']){re.escape(name)}(?![\w.+-])""", re.IGNORECASE).search(text, start)
