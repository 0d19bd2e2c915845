"""`NAME=value`, and the commands that declare variables."""

import re
from collections.abc import Iterator

from gpucheck.inputs.shell.call import UnknownWord, outline
from gpucheck.inputs.shell.outcome import DONE, Outcome
from gpucheck.inputs.shell.session import Session
from gpucheck.inputs.shell.state import Value
from gpucheck.inputs.shell.syntax.scanner import scan
from gpucheck.inputs.shell.words.expansion import Expander
from gpucheck.model.location import Location

DECLARATIONS = ("export", "local", "declare", "typeset", "readonly")
_ASSIGNMENT = re.compile(
    r"(?P<name>[A-Za-z_]\w*)(?P<index>\[[^]]*\])?(?P<adds>\+?)=(?P<value>.*)", re.DOTALL | re.ASCII
)


def is_assignment(word: str) -> bool:
    return _ASSIGNMENT.match(word) is not None


def split(word: str) -> tuple[str, str]:
    """Return the name and the value of an expanded `NAME=value`."""
    name, _, value = outline(word).partition("=")
    if not isinstance(word, UnknownWord):
        return name, value
    unknown = UnknownWord(f"${name}")
    unknown.outline = value
    return name, unknown


def assign(written: str, expander: Expander, session: Session, *, exports: bool = False) -> None:
    if not (match := _ASSIGNMENT.fullmatch(written)):
        return
    name, text = match["name"], match["value"]
    value: Value
    if match["index"] or re.match(r"\(\s*\[", text):
        value = UnknownWord(f"${name}")  # Arrays with keys or gaps are not followed.
    elif text.startswith("("):
        words = scan(text, 1, len(text) - 1, lambda _: Location("")).words
        written_items = [f'"${{{name}[@]}}"'] * bool(match["adds"]) + [word.text for word in words]
        value = tuple(item for word in written_items for item in expander.words(word))
    else:
        value = expander.text(f'"${{{name}-}}"{text}' if match["adds"] else text)
    session.assign(name, value, exports=exports)


def declare(written: list[str], expander: Expander, session: Session) -> Outcome:
    command, flags = written[0], "".join(word for word in written if word.startswith("-"))
    exports = (command == "export" and "n" not in flags) or "x" in flags
    is_local = command in ("local", "declare", "typeset") and "g" not in flags
    if "f" in flags.lower():  # It is about functions.
        return DONE
    for name, item, is_written in _declared_items(written[1:], expander):
        if not name.isidentifier():
            session.shell.has_unseen_values |= isinstance(item, UnknownWord)
            continue
        if is_local:
            session.shell.shadowed.setdefault(name, session.value(name))
        if is_written:
            assign(item, expander, session, exports=exports)
        elif "=" in item:
            session.assign(*split(item), exports=exports)
        else:
            session.shell.exported |= {name} if exports else set()
            session.assign(name, None if command == "local" else session.value(name), exports=exports)
        if "A" in flags:
            session.assign(name, UnknownWord(f"${name}"))
    return DONE


def _declared_items(words: list[str], expander: Expander) -> Iterator[tuple[str, str, bool]]:
    """Yield each variable's name, its word, and whether that is an assignment as written, yet to be expanded."""
    for word in words:
        if match := _ASSIGNMENT.match(word):
            yield match["name"], word, True
        elif not word.startswith("-"):
            yield from ((outline(item).partition("=")[0], item, False) for item in expander.words(word))
