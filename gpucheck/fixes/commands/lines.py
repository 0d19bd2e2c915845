"""Words a change as edits to the install lines of a script, a Dockerfile or pasted text."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gpucheck.data.packages import pytorch_index
from gpucheck.fixes import sequences
from gpucheck.fixes.case import Case
from gpucheck.fixes.change import Change, Edit, Proposal, VendorIndex
from gpucheck.fixes.commands import conda, pip, targets
from gpucheck.fixes.scripts import line_edits
from gpucheck.fixes.scripts.line_edits import LineEdit
from gpucheck.model.line import TARGETS, Line
from gpucheck.model.location import Location
from gpucheck.model.report import Fix
from gpucheck.model.sequence import RunInstaller

_VERB = re.compile(r"\b(install|create|sync|update)\b(?![-=./])")
# What stands before a list of words: `NAME=`, `NAME+=` or `for name in`; or nothing, on one line of an array.
_LIST_OF_WORDS = re.compile(r"(?:.*?[\s;])??(?:\w+\+?=(?!=)|for \w+ in )|(?=\s*\S+\s*$)")
_PIP = re.compile(r"(?<!\S)(python[\d.]* +-m +pip|pip[\d.]*)(?= )")
_NOT_SPELLED = "The edit could not be spelled out for every line, so make it by hand."


def is_for_lines(case: Case, change: Change) -> bool:
    """A project's tool has commands of its own, and so do plain targets in an image."""
    if case.line is None or case.line.location.file == TARGETS:
        return False
    return case.spans_commands or (bool(change.specs) and case.plan.tool != "pixi")


def worded(case: Case, proposal: Proposal) -> Fix:
    """The edited input is checked once more, since a variable or a wrapper can keep an edit from having its effect."""
    change = proposal.change
    on_lines: list[LineEdit] = []
    in_files: list[Edit] = []
    for command, edits in _by_command(case, change):
        own = [edit for edit in edits if not _is_in_another_file(edit, command)]
        in_files += (edit for edit in edits if edit not in own)
        on_lines += _of_requirements(case, command.line, own)
        if change.vendor_index:
            on_lines += _of_index(case, command, change.vendor_index)
            on_lines += adding(case, command.line, _torch_again(change, edits))
    on_lines += _of_specs(case, change)
    is_checked = proposal.unchecked_because is None
    summary = proposal.summary
    if is_checked and not in_files and not all(_works(one, on_lines) for one in (case.origin, *case.others)):
        is_checked, summary, on_lines = False, f"{summary} {_NOT_SPELLED}", []
    fix = line_edits.as_fix(case, proposal.kind, summary, on_lines, checked=is_checked)
    of_files = [*pip.file_edits(case, Change(tuple(in_files))), *conda.file_edits(case, change)]
    edits_of_files = (edit for edit in of_files if not edit.startswith(_own_files(case)))
    return replace(fix, requirements=targets.of(case, change, proposal.as_tried), edits=(*fix.edits, *edits_of_files))


def _works(case: Case, changes: Sequence[LineEdit]) -> bool:
    return line_edits.tried(case, changes).result.passes


def _by_command(case: Case, change: Change) -> Iterator[tuple[RunInstaller, list[Edit]]]:
    commands = case.plan.installers
    for order, edits in sequences.by_command(case.plan, change.edits, case.origin.install).items():
        yield commands[order], edits


def _is_in_another_file(edit: Edit, command: RunInstaller) -> bool:
    return bool(edit.old and edit.old.location and edit.old.location.file != command.line.location.file)


def _own_files(case: Case) -> tuple[str, ...]:
    return tuple({f"{command.line.location.file}:" for command in case.plan.installers.values()})


def _of_requirements(case: Case, line: Line, edits: Sequence[Edit]) -> Iterator[LineEdit]:
    added = []
    for old, new, _ in edits:
        text = str(new.requirement) if new else ""
        if old is None:
            added.append(text)
        elif old != new and (edit := _replacing(case, line, old.location, old.name, text)):
            yield edit
    yield from adding(case, line, added)


def _of_specs(case: Case, change: Change) -> Iterator[LineEdit]:
    line = case.line
    if not change.specs or line is None:
        return
    if any(one.location and one.location.file != line.location.file for one in case.conda.specs):
        return  # They are in an environment file, which gets the edit.
    written = {conda.name_of(one.spec): one.location for one in case.conda.specs}
    specs = {conda.name_of(spec): spec for spec in conda.new_specs(case, change)}
    yield from filter(
        None, (_replacing(case, line, written[name], name, specs[name]) for name in specs.keys() & written)
    )
    yield from adding(case, line, [spec for name, spec in specs.items() if name not in written])


def _of_index(case: Case, command: RunInstaller, index: VendorIndex) -> Iterator[LineEdit]:
    """Name another folder of PyTorch's index, or name that index beside the usual one."""
    first = command.line.location
    for number in range(first.line or 1, (first.line or 1) + len(command.line.text.split())):
        place = Location(first.file, number)
        text, start = _from_command(case, command.line, place)
        if named := re.compile(rf"{re.escape(pytorch_index()['url'])}/[\w.${{}}]+").search(text, start):
            if named[0] in command.line.text:
                yield LineEdit(place, *named.span(), index.url)
                return
    strategy = ["--index-strategy", "unsafe-best-match"] if command.tool == "uv pip" else []
    yield from adding(case, command.line, ["--extra-index-url", index.url, *strategy])


def _torch_again(change: Change, own: Sequence[Edit]) -> list[str]:
    """A command that names torchvision alone would take the newest, and its torch with it."""
    if any(edit.new and edit.new.name == "torch" for edit in own):
        return []
    return [str(edit.new.requirement) for edit in change.edits if edit.new and edit.new.name == "torch"][-1:]


def adding(case: Case, line: Line, words: Sequence[str]) -> Iterator[LineEdit]:
    """Yield the edit that puts words after a command's verb."""
    text, start = _from_command(case, line, line.location)
    if words and (verb := _VERB.search(text, start)):
        is_in_json = text[verb.end() :].startswith('",') and text[: verb.start()].endswith('"')
        new = "".join(f'", "{word}' for word in words) if is_in_json else f" {shlex.join(words)}"
        yield LineEdit(line.location, verb.end(), verb.end(), new)


def prefixing(case: Case, line: Line, text: str) -> Iterator[LineEdit]:
    """Yield the edit that puts shell text before a command."""
    written, start = _from_command(case, line, line.location)
    if written[start:].startswith(line.text.split()[0]):
        yield LineEdit(line.location, start, start, f"{text} ")


def running_pip_with(case: Case, line: Line, python: str) -> Iterator[LineEdit]:
    """Yield the edit that has another Python run a command of pip."""
    text, start = _from_command(case, line, line.location)
    if program := _PIP.search(text, start):
        yield LineEdit(line.location, *program.span(), f"{python} -m pip")


def _replacing(case: Case, line: Line, place: Location | None, name: str, new: str) -> LineEdit | None:
    """Return the edit of the word that names a package. Its quotes stay."""
    place = place or line.location
    text, start = _from_command(case, line, place)
    if place == line.location and (verb := _VERB.search(text, start)):
        start = verb.end()
    spelled = _spelled(name)
    quoted = rf"""(?<=["']){spelled}[^"'\\]*"""
    bare = rf"""(?<![^\s]){spelled}[^\s;&|)"'\\]*"""
    word = re.compile(f"(?P<quoted>{quoted})|{bare}", re.IGNORECASE).search(text, start)
    if word is None:
        return _in_variable(case, place, name, new) if "$" in text else None
    if word["quoted"] is None:
        return LineEdit(place, *word.span(), new and shlex.quote(new))
    return LineEdit(place, *word.span(), new) if new else LineEdit(place, word.start() - 1, word.end() + 1, "")


def _in_variable(case: Case, place: Location, name: str, new: str) -> LineEdit | None:
    """Return the edit of the last word before a command that names the package in a variable, an array or a loop."""
    word = re.compile(rf"""(?<![^\s"'(=]){_spelled(name)}[^\s;)"'\\]*""", re.IGNORECASE)
    for earlier, text in reversed(line_edits.code_lines(case, place.file)):
        head = _LIST_OF_WORDS.match(text) if earlier <= place else None
        if head and (found := word.search(text, head.end())):
            return LineEdit(earlier, *found.span(), new)
    return None


def _spelled(name: str) -> str:
    return "[-_.]+".join(map(re.escape, name.split("-"))) + r"(?![\w.-])"


def _from_command(case: Case, line: Line, place: Location) -> tuple[str, int]:
    """Return a line, and the column from which it belongs to this command."""
    text = line_edits.line_at(case, place)
    if place != line.location:
        return text, 0
    words = line.text.split()
    for count in range(len(words), 0, -1):
        beginning = r"\s+".join(map(re.escape, words[:count]))
        ending = r"\s*($|[;&|)#\\\"])" if count == len(words) else r"\s*\\?$"
        if found := re.search(beginning + ending, text):
            return text, found.start()
    return text, 0
