"""Expands words as the shell does: braces, tildes, variables, substitutions, splitting and file names."""

import glob
import re
from collections.abc import Callable, Iterator
from typing import Literal

from gpucheck.inputs.shell import contents
from gpucheck.inputs.shell.call import Download, UnknownWord, outline
from gpucheck.inputs.shell.outcome import joined
from gpucheck.inputs.shell.programs.printing import unescaped
from gpucheck.inputs.shell.session import Session
from gpucheck.inputs.shell.state import Value
from gpucheck.inputs.shell.syntax.scanner import piece_end, pieces
from gpucheck.inputs.shell.words import arithmetic, braces, fields, parameters
from gpucheck.inputs.shell.words.fields import Part
from gpucheck.model.location import Location

_VARIABLE = re.compile(r"\$([A-Za-z_]\w*|[0-9@*#?$!-])", re.ASCII)
# The inside of `${...}`, such as `#name`, `name[index]` or `name:-operand`.
_BRACED = re.compile(
    r"(?P<prefix>[#!](?=[\w@*]))?(?P<name>[A-Za-z_]\w*|\d+|[@*#?$!-])(?:\[(?P<index>[^]]*)\])?"
    r"(?:(?P<operator>:?[-=+?]|##?|%%?|/[/#%]?|\^\^?|,,?|:)(?P<operand>.*))?",
    re.DOTALL | re.ASCII,
)


class Expander:
    """Expands the words of one command. `substitute` returns what the text of a `$(...)` prints."""

    def __init__(
        self, session: Session, location: Location, substitute: Callable[[str], str], unset: list[str]
    ) -> None:
        self._session, self._location, self._substitute = session, location, substitute
        self._unset = unset  # It collects the variables that are not set, and have no default.

    def words(self, written: str) -> list[str]:
        """Return the arguments that a word becomes."""
        words: list[str] = []
        for word in braces.expanded(written):
            for field in fields.split(self._parts(self._home(word)), self._session):
                words += map(self._counted, fields.file_names(field, written, self._session))
        return words

    def text(self, written: str) -> str:
        """Return a word that is neither split nor matched against files, such as the value in an assignment."""
        return self._counted(fields.as_text(list(self._parts(self._home(written, is_value=True))), written))

    def document(self, written: str) -> str:
        """Return the text of a here-document."""
        return self._counted(fields.as_text(list(self._parts(written, quote="document")), "..."))

    def pattern(self, written: str, escape: Callable[[str], str] = glob.escape) -> str:
        """Return a pattern, in which what was quoted stands for itself."""
        return fields.as_pattern(list(self._parts(written)), escape)

    def _counted(self, word: str) -> str:
        self._session.effort.spend_on_word(outline(word))
        return word

    def _home(self, word: str, *, is_value: bool = False) -> str:
        """Spell a leading `~` as `$HOME`. In a value, one after a colon counts too."""
        return re.sub(r"(^|:)~(?=[/:]|$)" if is_value and word[:1] not in "'\"" else r"^()~(?=/|$)", r'\1"$HOME"', word)

    def _parts(self, text: str, quote: Literal["", "double", "document"] = "") -> Iterator[Part]:
        position = 0
        while position < len(text):
            if variable := _VARIABLE.match(text, position):
                yield from self._parameter(variable[1], is_quoted=bool(quote))
                position = variable.end()
            else:
                start, position = position, piece_end(text, position, is_quoted=bool(quote))
                yield from self._piece(text[start:position], quote)

    def _piece(self, piece: str, quote: str) -> Iterator[Part]:
        if len(piece) == 1:
            yield Part(piece, "quoted" if quote else "plain")
        elif piece[0] == "\\":
            is_escape = not quote or piece[1] in "$`\\" or (piece[1] == '"' and quote == "double")
            if piece[1] != "\n":
                yield Part(piece[1] if is_escape else piece, "quoted")
        elif piece[0] == "'" or piece.startswith("$'"):
            yield Part(piece[1:-1] if piece[0] == "'" else unescaped(piece[2:-1], "'\""), "quoted")
        elif piece[0] == '"':
            if not re.fullmatch(r'"\$(@|\{[^}]*@\]?\})"', piece):  # Quotes make a word, but "$@" can be none.
                yield Part("", "quoted")
            yield from self._parts(piece[1:-1], "double")
        elif piece.startswith("${"):
            yield from self._parameter(piece[2:-1], is_quoted=bool(quote))
        elif piece[0] == "=":
            yield Part(piece, "quoted")
        else:
            yield Part(self._substitution(piece), "quoted" if quote else "expanded")

    def _substitution(self, piece: str) -> str:
        if piece.startswith("$((") and piece.endswith("))"):
            number = arithmetic.evaluate(self.document(piece[3:-2]), self._session)
            return UnknownWord(piece) if number is None else str(number)
        output = self._substitute(re.sub(r"\\([$`\\])", r"\1", piece[1:-1]) if piece[0] == "`" else piece[2:-1])
        if piece[0] in "<>":
            return contents.as_file(output, self._location, self._session)
        if isinstance(output, UnknownWord):
            return output if isinstance(output, Download) else UnknownWord(piece)
        return output.rstrip("\n")

    def _parameter(self, inside: str, *, is_quoted: bool) -> Iterator[Part]:
        match = _BRACED.fullmatch(inside)
        if match is None:
            return _as_parts(UnknownWord(f"${{{inside}}}"), is_quoted=is_quoted)
        value = self._selected(match)
        if isinstance(value, UnknownWord):
            return _as_parts(value, is_quoted=is_quoted)
        name, operator = match["name"], match["operator"] or ""
        if _takes_operand(value, operator):
            return self._default(name, operator[-1], match["operand"] or "", is_quoted=is_quoted)
        if value is None and not operator and not (name.isdigit() and self._session.shell.arguments):
            self._unset.append(name)
        if operator.endswith("+"):
            return _as_parts("", is_quoted=is_quoted)
        value = self._operated("" if value is None else value, match)
        if isinstance(value, tuple) and "*" in (name, match["index"]) and is_quoted:
            value = joined(value, fields.separators(self._session)[:1])
        return _as_parts(value, is_quoted=is_quoted)

    def _selected(self, match: re.Match[str]) -> Value | None:
        """Return the variable, or the items of it that an index names, or their number."""
        value, index = parameters.lookup(match["name"], self._session), match["index"]
        if isinstance(value, UnknownWord):
            return value
        items = (value,) if isinstance(value, str) else value or ()
        if index in ("@", "*") or match["name"] in ("@", "*"):
            value = items
        elif (number := arithmetic.evaluate(self.document(index or "0"), self._session)) is None:
            return UnknownWord(f"${{{match[0]}}}")
        else:
            value = items[number] if -len(items) <= number < len(items) else None
        if not match["prefix"] or isinstance(value, UnknownWord):
            return value
        if match["prefix"] == "#":
            return str(len(value or ""))
        if isinstance(value, tuple):
            return tuple(map(str, range(len(value))))
        return parameters.lookup(value or "", self._session)

    def _default(self, name: str, operator: str, operand: str, *, is_quoted: bool) -> Iterator[Part]:
        """Yield the operand of `-`, `=`, `+` or `?` in the variable's place."""
        if operator == "?":  # The script wants it from its caller.
            yield Part(UnknownWord(f"${name}"), "quoted")
            return
        if is_quoted:
            operand = "".join(piece for piece in pieces(operand, is_quoted=True) if piece != '"')
        parts = list(self._parts(operand, "double") if is_quoted else self._parts(self._home(operand)))
        if operator == "=":
            self._session.assign(name, value := fields.as_text(parts, operand))
            parts = [Part(value, "quoted" if is_quoted else "expanded")]
        yield from (part._replace(kind="expanded") if part.kind == "plain" else part for part in parts)

    def _operated(self, value: Value, match: re.Match[str]) -> Value:
        """Apply an operator that slices, trims, replaces or changes case."""
        operator, operand, unknown = match["operator"], match["operand"], UnknownWord(f"${{{match[0]}}}")
        if not operator or operator[-1] in "-=?":
            return value
        if isinstance(value, str) and parameters.is_secret(value):
            return unknown
        if operator == ":":
            numbers = [arithmetic.evaluate(self.document(part), self._session) for part in operand.split(":")[:2]]
            if numbers[0] is None or None in numbers:
                return unknown
            items = (self._session.shell.name, *value) if match["name"] in ("@", "*") else value
            return items[parameters.bounds(len(items), numbers[0], numbers[1] if numbers[1:] else None)]
        if isinstance(value, tuple):
            return tuple(item if isinstance(item, UnknownWord) else str(self._operated(item, match)) for item in value)
        if operator[0] in "^,":
            return parameters.recased(value, operator)
        parts = list(pieces(operand))
        slash = parts.index("/") if "/" in parts and operator[0] == "/" else len(parts)
        pattern, replacement = self.pattern("".join(parts[:slash])), self.text("".join(parts[slash + 1 :]))
        if isinstance(joined([pattern, replacement]), UnknownWord):
            return unknown
        if operator[0] == "/":
            return parameters.replaced(value, operator, pattern, replacement)
        return parameters.trimmed(value, operator, pattern)


def _takes_operand(value: Value | None, operator: str) -> bool:
    """Whether `${name-word}` or its like gives the word: `+` if the variable is set, and the others if it is not."""
    is_set = value not in (None, ()) and not (operator.startswith(":") and value in ("", ("",)))
    return operator[-1:] in ("-", "=", "+", "?") and is_set == operator.endswith("+")


def _as_parts(value: Value, *, is_quoted: bool) -> Iterator[Part]:
    for index, item in enumerate(value if isinstance(value, tuple) else [value or ""]):
        if index:
            yield Part(" ", "gap")
        yield Part(item, "quoted" if is_quoted else "expanded")
