"""The readable name of a C++ symbol, without its arguments.

Only the common forms are read, which is enough for a message and needs no C++ runtime.
"""

import re

_MAX_LENGTH = 4096
_START = re.compile(r"_Z(T[VIST]|GV)?(N[rVK]*[RO]?)?")
_KINDS = {"TV": "vtable for ", "TI": "typeinfo for ", "TS": "typeinfo name for ", "TT": "VTT for ", "GV": "guard for "}
_LENGTH = re.compile(r"[1-9]\d{0,3}")
_STANDARD = {"St": "std", "Ss": "std::string", "Sa": "std::allocator", "So": "std::ostream", "Si": "std::istream"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "gt": ">", "le": "<=", "ge": ">="}
_ARITHMETIC = {"pl": "+", "mi": "-", "ml": "*", "dv": "/", "rm": "%", "pL": "+=", "mI": "-=", "mL": "*=", "dV": "/="}
_OPERATORS = _COMPARISONS | _ARITHMETIC | {"aS": "=", "cl": "()", "ix": "[]", "ls": "<<", "rs": ">>", "pp": "++"}
# Inside template arguments: a substitution, a number, or the start of something that an E ends.
_ARGUMENT_PART = re.compile(r"[ST][0-9A-Z]*_|S[a-z]|A\d*_|L[a-z]n?\d+E|D[a-su-z]|(?P<opens>[INFJ])|[a-zKOPRVM]")


def demangle(symbol: str) -> str:
    """`c10::cuda::SetDevice` for `_ZN3c104cuda9SetDeviceEa`. Any other name is returned as it is."""
    start = _START.match(symbol)
    if start is None or len(symbol) > _MAX_LENGTH:
        return symbol
    try:
        return _KINDS.get(start[1], "") + _Reader(symbol, start.end()).name(is_nested=bool(start[2]))
    except ValueError:
        return symbol


class _Reader:
    """Reads a mangled name from left to right. Its methods raise ValueError at a form that they do not know."""

    def __init__(self, text: str, at: int) -> None:
        self._text = text
        self._at = at

    def name(self, *, is_nested: bool) -> str:
        if not is_nested:
            return ("std::" if self._take("St") else "") + self._part([])
        parts = [self._part([])]
        while not self._take("E"):
            if self._take("I"):
                self._skip_arguments()
                parts[-1] += "<...>"
            elif self._take("B"):
                self._identifier()  # An ABI tag.
            else:
                parts.append(self._part(parts))
        return "::".join(parts)

    def _part(self, before: list[str]) -> str:
        code = self._text[self._at : self._at + 2]
        if before and re.fullmatch(r"C[1-3]|D[0-2]", code):
            own = before[-1].removesuffix("<...>").rpartition(":")[2]
            part = own if code[0] == "C" else f"~{own}"
        elif code in _STANDARD:
            part = _STANDARD[code]
        elif code in _OPERATORS:
            part = f"operator{_OPERATORS[code]}"
        else:
            return self._identifier()
        self._at += 2
        return part

    def _identifier(self) -> str:
        length = _LENGTH.match(self._text, self._at)
        if length is None or length.end() + int(length[0]) > len(self._text):
            raise ValueError
        self._at = length.end() + int(length[0])
        return self._text[length.end() : self._at]

    def _skip_arguments(self) -> None:
        depth = 1
        while depth:
            if self._take("E"):
                depth -= 1
            elif part := _ARGUMENT_PART.match(self._text, self._at):
                depth += bool(part["opens"])
                self._at = part.end()
            else:
                self._identifier()

    def _take(self, code: str) -> bool:
        is_next = self._text.startswith(code, self._at)
        if is_next:
            self._at += len(code)
        return is_next
