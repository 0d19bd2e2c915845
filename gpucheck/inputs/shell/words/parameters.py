"""The values of variables, and what the operators of `${...}` make of them."""

import os
import re

from gpucheck.inputs.shell import described
from gpucheck.inputs.shell.call import UnknownWord
from gpucheck.inputs.shell.outcome import Status, joined
from gpucheck.inputs.shell.session import Session
from gpucheck.inputs.shell.state import Value
from gpucheck.inputs.shell.words.patterns import matches
from gpucheck.model.systems.image import ROOT_HOME

_SECRET_NAME = r"(?i)token|secret|passw|passphrase|credential|key|auth|cookie|(^|_)(pat|pass|pw)($|_)"
_SET_BY_SHELL = r"[$!_-]|RANDOM|SECONDS|LINENO|E?UID|PPID|HOSTNAME|HOSTTYPE|MACHTYPE|REPLY|FUNCNAME|PIPESTATUS|BASH\w*"
_LONGEST_MATCHED = 2000  # Matching tries every part of a value.


def lookup(name: str, session: Session) -> Value | None:
    """Return the value of a variable or of a special parameter; None if it is not set."""
    shell = session.shell
    if name.isdigit() and shell.arguments[:1] == ("$@",) and name != "0":
        return UnknownWord(f"${name}")
    if name.isdigit():
        return next(iter((shell.name, *shell.arguments)[int(name[:6]) :]), None)
    special: dict[str, Value] = {
        "@": shell.arguments,
        "*": shell.arguments,
        "#": UnknownWord("$#") if isinstance(joined(shell.arguments), UnknownWord) else str(len(shell.arguments)),
        "?": {Status.OK: "0", Status.FAILED: "1"}.get(shell.status, UnknownWord("$?")),
        "PWD": str(session.folder),
        "BASH_SOURCE": (shell.source,) if shell.source else (),
    }
    value = special.get(name, session.value(name))
    if value is not None:
        return value
    if name == "OSTYPE":
        return {"Linux": "linux-gnu", "Darwin": "darwin"}.get(described.system(session), UnknownWord("$OSTYPE"))
    if name == "HOME" and session.image:
        return ROOT_HOME
    is_unknown = session.has_unseen_variables or shell.has_unseen_values or re.fullmatch(_SET_BY_SHELL, name)
    return UnknownWord(f"${name}") if is_unknown and name != "IFS" else None


def is_secret(text: str) -> bool:
    """Say whether a text is the value of one of this machine's variables that no report may show."""
    return len(text) > 5 and any(value == text and re.search(_SECRET_NAME, name) for name, value in os.environ.items())


def trimmed(value: str, operator: str, pattern: str) -> str:
    """`#`, `##`, `%` and `%%`."""
    cuts = range(min(len(value), _LONGEST_MATCHED) + 1)
    for length in cuts if len(operator) == 1 else reversed(cuts):
        if operator[0] == "#" and matches(value[:length], pattern):
            return value[length:]
        if operator[0] == "%" and matches(value[len(value) - length :], pattern):
            return value[: len(value) - length]
    return value


def replaced(value: str, operator: str, pattern: str, replacement: str) -> str:
    """`/`, `//`, `/#` and `/%`."""
    if operator in ("/#", "/%"):
        rest = trimmed(value, operator[1] * 2, pattern)
        if rest == value and not matches("", pattern):
            return value
        return replacement + rest if operator == "/#" else rest + replacement
    if "*" in pattern and len(value) > _LONGEST_MATCHED:
        return UnknownWord(f"${{...{operator}{pattern}}}")
    done, start = "", 0
    while start < len(value):
        if "*" not in pattern:
            longest = min(len(value), start + len(pattern))
        else:
            longest = len(value) if matches(value[start:], f"{pattern}*") else start
        end = next((end for end in range(longest, start, -1) if matches(value[start:end], pattern)), None)
        if end and operator == "/":
            return done + replacement + value[end:]
        done, start = (done + replacement, end) if end else (done + value[start], start + 1)
    return done


def recased(value: str, operator: str) -> str:
    """`^`, `^^`, `,` and `,,`."""
    length = len(value) if len(operator) == 2 else 1
    return (value[:length].upper() if operator[0] == "^" else value[:length].lower()) + value[length:]


def bounds(size: int, offset: int, length: int | None) -> slice:
    """`:offset:length`."""
    start = offset if offset >= 0 else size + offset
    if start < 0:
        return slice(0, 0)
    return slice(start, length if length is None or length < 0 else start + length)
