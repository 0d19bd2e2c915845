"""Commands that read, make, copy and remove files."""

import posixpath
import re
from itertools import pairwise
from pathlib import Path, PurePosixPath

from gpucheck.inputs.shell import contents, described, effort
from gpucheck.inputs.shell.call import UnknownWord, outline
from gpucheck.inputs.shell.files import Unseen
from gpucheck.inputs.shell.invocation import Handler, Invocation
from gpucheck.inputs.shell.outcome import DONE, RAN, UNKNOWN_TEXT, Outcome, Status, joined
from gpucheck.inputs.shell.programs import links
from gpucheck.inputs.shell.words.patterns import matches

_SYSTEM_PLACE = re.compile(r"/(usr(/local)?(/(lib|lib64|cuda|include)\b.*)?|lib(64)?(/.*)?|opt/(rocm|nvidia).*|)")


def _cat(invocation: Invocation) -> Outcome:
    words = invocation.operands or ["-"]
    parts = [invocation.stdin if word == "-" else contents.read(word, invocation.session) for word in words]
    if invocation.flags:
        return RAN
    status = Status.OK if all(part.status is Status.OK for part in parts) else Status.LIKELY
    return Outcome(status, joined(part.output for part in parts), parts[0].location)


def _tee(invocation: Invocation) -> Outcome:
    session, appends = invocation.session, "a" in invocation.flags or "--append" in invocation.words
    for word in invocation.operands:
        contents.write(session.path(outline(word)), invocation.stdin, invocation.line, session, appends=appends)
    return invocation.stdin._replace(status=Status.OK)


def _copy(invocation: Invocation) -> Outcome:
    session = invocation.session
    folder = invocation.option("-t")
    of_options = [folder, *map(invocation.option, ("-m", "-o", "-g"))]
    sources = [word for word in invocation.operands if not any(word is value for value in of_options)]
    if invocation.name == "install" and "d" in invocation.flags:
        return _mkdir(invocation)
    if len(sources) < (1 if folder else 2):
        return RAN
    word = folder or sources.pop()
    target = session.path(outline(word))
    is_into = session.files.is_folder(target) or word.endswith("/") or bool(folder or sources[1:])
    for source in sources:
        keeps_name = is_into and not _copies_contents(source, invocation)
        _copy_one(source, target / session.path(outline(source)).name if keeps_name else target, invocation)
    _note_changed_packages([word], invocation)
    if any(_may_hold_libraries(source, invocation) for source in sources) and _SYSTEM_PLACE.fullmatch(str(target)):
        invocation.report("the files that it puts into the system are not read", None, system=True)
    return DONE


def _copies_contents(source: str, invocation: Invocation) -> bool:
    """Whether what is in a folder is copied, and not the folder itself."""
    return source.endswith("/.") or "T" in invocation.flags or (invocation.name == "rsync" and source.endswith("/"))


def _copy_one(word: str, target: PurePosixPath, invocation: Invocation) -> None:
    session, source = invocation.session, invocation.session.path(outline(word))
    if isinstance(word, UnknownWord) or session.files.find(source) is None:
        unseen = Unseen(f"line {invocation.line.location.line} copies it from a place that cannot be read")
        if isinstance(word, UnknownWord) and session.files.is_folder(target.parent):
            session.unseen_writer = invocation.line
        session.files.place(target, unseen)
    elif source != target:
        session.files.graft(session.files, source, target)
        if invocation.name == "mv":
            session.files.place(source, None)
    links.copy_programs(source, target, session)


def _may_hold_libraries(word: str, invocation: Invocation) -> bool:
    files, path = invocation.session.files, invocation.session.path(outline(word))
    return bool(re.search(r"\.so\b|\blib|\*|\$", word)) or files.is_folder(path) or not path.suffix


def _rm(invocation: Invocation) -> Outcome:
    session = invocation.session
    for path in (session.path(word) for word in invocation.operands if word and not isinstance(word, UnknownWord)):
        if path.name and (re.search("[rR]", invocation.flags) or not session.files.is_folder(path)):
            session.files.place(path, None)
            session.pythons.remove(path)
    _note_changed_packages(invocation.operands, invocation)
    return DONE


def _note_changed_packages(words: list[str], invocation: Invocation) -> None:
    paths = (str(invocation.session.path(outline(word))) for word in words)
    if any(
        re.search(r"/(site|dist)-packages/.", path) and not path.endswith(("__pycache__", ".pyc")) for path in paths
    ):
        invocation.report("it changes the files of an installed package", None)


def _mkdir(invocation: Invocation) -> Outcome:
    mode = invocation.option("-m")
    for word in invocation.operands:
        if word is not mode and not isinstance(word, UnknownWord):
            invocation.session.files.make_folder(invocation.session.path(word))
    return DONE


def _touch(invocation: Invocation) -> Outcome:
    session = invocation.session
    for path in (session.path(word) for word in invocation.operands if not isinstance(word, UnknownWord)):
        if session.files.find(path) is None:
            contents.write(path, DONE, invocation.line, session)
    return DONE


def _mktemp(invocation: Invocation) -> Outcome:
    files, folder = invocation.session.files, PurePosixPath("/tmp/mktemp")
    path = folder / str(len(files.seen_names(folder)))
    if "d" in invocation.flags or "--directory" in invocation.words:
        files.make_folder(path)
    else:
        contents.write(path, DONE, invocation.line, invocation.session)
    return Outcome(output=f"{path}\n")


def _unpack(invocation: Invocation) -> Outcome:
    session = invocation.session
    session.unseen_writer = invocation.line
    word = invocation.option("-C", "--directory") if invocation.name == "tar" else invocation.option("-d")
    if _SYSTEM_PLACE.fullmatch(str(session.path(outline(word or ".")))) and (word or session.folder.name):
        invocation.report("the files that it unpacks into the system are not read", None, system=True)
    return RAN


def _find(invocation: Invocation) -> Outcome:
    """Only `find FOLDER -name PATTERN -delete` is followed, on the files that the script's steps have put there."""
    session, pattern = invocation.session, invocation.option("-name")
    removes = "-delete" in invocation.words or ("-exec", "rm") in pairwise(invocation.words)
    is_plain = sum(word in ("-name", "-o", "!", "-not", "-path") for word in invocation.words) == 1
    folders = [session.path(invocation.words[1])] if pattern and removes and is_plain else []
    for folder in folders:  # It grows as the walk goes on.
        session.effort.spend(effort.FOLDER_LISTING)
        if not isinstance(session.files.find(folder), Path):
            for name in session.files.seen_names(folder):
                if matches(name, str(pattern)):
                    session.files.place(folder / name, None)
                folders.append(folder / name)
    return RAN


def _edit_in_place(invocation: Invocation) -> Outcome:
    invocation.session.unseen_writer = invocation.line
    if invocation.name == "patch" or "i" in invocation.flags:
        for word in invocation.operands:
            contents.mark_changed(word, invocation.line, invocation.session)
    return RAN


def _path_part(invocation: Invocation) -> Outcome:
    if invocation.has_unknown_words or not invocation.operands:
        return Outcome(output=UNKNOWN_TEXT)
    word, *suffix = invocation.operands
    folder, name = posixpath.split(word.rstrip("/") or word)
    parts = {"dirname": folder or ".", "basename": name.removesuffix("".join(suffix))}
    return Outcome(output=f"{parts.get(invocation.name, invocation.session.path(word))}\n")


def _uname(invocation: Invocation) -> Outcome:
    facts = {"": described.system, "s": described.system, "m": described.processor, "p": described.processor}
    fact = facts.get("m" if invocation.name == "arch" else invocation.flags)
    return Outcome(output=joined([fact(invocation.session), "\n"]) if fact else UNKNOWN_TEXT)


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(("cp", "mv", "install", "rsync"), _copy),
    **dict.fromkeys(("tar", "unzip"), _unpack),
    **dict.fromkeys(("patch", "perl"), _edit_in_place),
    **dict.fromkeys(("dirname", "basename", "realpath", "readlink"), _path_part),
    **dict.fromkeys(("uname", "arch"), _uname),
    **dict.fromkeys(("rm", "unlink"), _rm),
    "cat": _cat,
    "find": _find,
    "mkdir": _mkdir,
    "mktemp": _mktemp,
    "tee": _tee,
    "touch": _touch,
}
