"""Follows the shell lines and magics of a Jupyter notebook. Its Python code is never run."""

import ast
import re
import shlex
from collections.abc import Iterator
from functools import partial

from gpucheck.errors import InputError
from gpucheck.inputs.context import InputFile
from gpucheck.inputs.shell import contents, environments, pasted
from gpucheck.inputs.shell.call import UnknownWord
from gpucheck.inputs.shell.effort import Effort
from gpucheck.inputs.shell.flow import branches
from gpucheck.inputs.shell.follow import follow
from gpucheck.inputs.shell.notebook_cells import CellLine, code_cells
from gpucheck.inputs.shell.outcome import DONE, Outcome
from gpucheck.inputs.shell.programs.python_commands import INSTALLS
from gpucheck.inputs.shell.recognition import is_shell_text, starts_install_line
from gpucheck.inputs.shell.session import Session
from gpucheck.inputs.shell.syntax.hidden import hidden, revealed
from gpucheck.model.line import Line
from gpucheck.model.location import Location
from gpucheck.model.sequence import Unfollowed

# What begins a shell line or a magic: `!`, `%name`, or either after `variable =`.
_ESCAPE = re.compile(r"\s*(?:\w+\s*=\s*)?(?:!!?(?!=)|%(?:system|sx) |%(?=[a-z]))")
_MAGICS = ("pip", "uv", "conda", "mamba", "micromamba", "cd", "pushd", "popd", "mkdir", "cp", "mv", "rm")
_SHELL_CELL = re.compile(r"%%(?:script +)?(?:bash|sh|shell|system|sx|!)(?: |$)")
_PYTHON_CELL = re.compile(r"%%(?:capture|time|timeit|prun)\b")
_ALWAYS_ENTERED = re.compile(r"\s*(?:(?:try|finally)\s*:|with\b|if True\s*:)")
_STARTS_PROGRAM = re.compile(r"\b(system|run|call|check_\w+|Popen|main|run_line_magic)\(")
# A string or a comment of Python. `open` is the quotes of a long string that goes on in the next line.
_NOT_CODE = re.compile(
    r"""(?s)'''.*?'''|\"\"\".*?\"\"\"|(?P<open>'''|\"\"\").*|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|#[^\n]*"""
)
_SETS_VARIABLE = re.compile(r"""os\.environ\[["'](\w+)["']\]\s*=(?!=)(.*)""")


def follow_cells(file: InputFile, session: Session) -> None:
    notebook = _Notebook(file.path, session)
    for cell in code_cells(file):
        notebook.cell([line._replace(text=pasted.with_plain_characters(line.text)) for line in cell])


class _Notebook:
    """Follows a notebook's cells in order, in one session."""

    def __init__(self, path: str, session: Session) -> None:
        self._path, self._session = path, session
        self._names: dict[str, str | None] = {}  # Python's variables. Only a literal's value is known.

    def cell(self, lines: list[CellLine]) -> None:
        start = next((index for index, line in enumerate(lines) if line.text.strip()[:1] not in ("", "#")), len(lines))
        first, body = lines[start].text.strip() if lines[start:] else "", lines[start + 1 :]
        if _SHELL_CELL.match(first):
            self._session.effort = Effort()
            self._shell("\n".join(line.text for line in body), body)
        elif first.startswith(("%%writefile", "%%file")) and body:
            text = Outcome(output="".join(f"{line.text}\n" for line in body), location=self._line(body[0]).location)
            path, appends = self._session.path(first.split()[-1]), "-a" in first.split()
            contents.write(path, text, self._line(body[0]), self._session, appends=appends)
        elif _PYTHON_CELL.match(first):
            self.cell(body)
        elif _is_bare_install(first):
            self._statements([_as_magic(line) for line in lines])
        elif not first.startswith("%%"):
            self._statements(lines)

    def _statements(self, lines: list[CellLine]) -> None:
        blocks: list[CellLine] = []  # the first lines of those that are open
        for parts in _logical_lines(lines):
            first = parts[0]
            blocks = [block for block in blocks if _indent(block) < _indent(first)]
            condition = next((block for block in blocks if not _ALWAYS_ENTERED.match(block.text)), None)
            self._session.effort = Effort()
            follow_it = partial(self._statement, parts, is_certain=condition is None)
            if condition:
                branches.undecided(self._line(condition), self._session, [follow_it, branches.nothing])
            else:
                follow_it()
            if not _ESCAPE.match(first.text):
                blocks.append(first)

    def _statement(self, parts: list[CellLine], *, is_certain: bool) -> Outcome:
        text = "\n".join(part.text for part in parts)
        if not (escape := _ESCAPE.match(text)):
            self._python(text.strip(), self._line(parts[0]), is_certain=is_certain)
            return DONE
        self._names |= dict.fromkeys(re.findall(r"\w+(?=\s*=)", escape[0]))
        command = self._filled(text[escape.end() :])
        name, _, rest = command.partition(" ")
        if not escape[0].endswith("%"):
            self._shell(command, parts)
        elif name in ("env", "set_env") and (match := re.fullmatch(r"(\w+)[= ]\s*(.*)", rest.strip())):
            self._session.variables[match[1]] = (
                UnknownWord(f"${match[1]}") if revealed(match[2]) != match[2] else match[2]
            )
        elif name in _MAGICS:
            self._shell(command, parts, is_child=name not in ("cd", "pushd", "popd"))
        return DONE

    def _python(self, code: str, line: Line, *, is_certain: bool) -> None:
        if match := _SETS_VARIABLE.match(code):
            value = self._value(match[2])
            self._session.variables[match[1]] = UnknownWord(f"${match[1]}") if value is None else value
        elif match := re.match(r"os\.chdir\((.*)\)$", code):
            folder = self._value(match[1])
            follow(f"cd {hidden(match[1]) if folder is None else shlex.quote(folder)}", line.location, self._session)
        elif re.search(INSTALLS, code) and _STARTS_PROGRAM.search(code):
            environment = environments.active(self._session)
            reason = "it installs packages from Python code"
            self._session.actions.append(Unfollowed(line, reason, environment, is_install=True))
        elif match := re.match(r"(\w+)\s*(?::[^=]*)?=(?!=)(.*)", code, re.DOTALL):
            self._names[match[1]] = self._value(match[2]) if is_certain else None
        elif match := re.match(r"([\w, ()]++)\s*[-+*]?=(?!=)|for ([\w, ()]+) in ", code):
            self._names |= dict.fromkeys(re.findall(r"\w+", match[1] or match[2]))

    def _value(self, expression: str) -> str | None:
        try:
            value = ast.literal_eval(expression.strip())
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return self._names.get(expression.strip())
        return str(value) if isinstance(value, str | int | float) else None

    def _filled(self, command: str) -> str:
        """Put in Python's values, as IPython does for `{name}` and `$name`."""

        def value(match: re.Match[str]) -> str:
            expression = (match["braced"] or match["named"] or "").strip()
            if expression == "sys.executable":
                return "python"
            if match[0].startswith("${") and expression not in self._names:
                return match[0]
            if not expression or (match["named"] and expression not in self._names):
                return match[0][0] if match[0] in ("{{", "}}", "$$") else match[0]
            known = self._names.get(expression)
            return hidden(match[0]) if known is None else known

        return re.sub(r"\{\{|\}\}|\$\$|\$?\{(?P<braced>[A-Za-z_][^{}]*)\}|\$(?P<named>\w+)", value, command)

    def _shell(self, text: str, lines: list[CellLine], *, is_child: bool = True) -> None:
        def line_at(offset: int) -> int:
            return lines[min(text.count("\n", 0, offset), len(lines) - 1)].number

        if not lines:
            return
        shell = ("bash", "-c") if is_child else ()
        try:
            follow(text, self._line(lines[0]).location, self._session, shell=shell, line_at=line_at)
        except InputError:
            if is_shell_text(text):  # A notebook goes on after any other line that fails.
                raise

    def _line(self, line: CellLine) -> Line:
        return Line(Location(self._path, line.number), line.text.strip())


def _is_bare_install(text: str) -> bool:
    """IPython takes a `pip install` without `!` or `%` as a magic."""
    return starts_install_line(text.split()) and not _ESCAPE.match(text)


def _as_magic(line: CellLine) -> CellLine:
    return line._replace(text=f"%{line.text.strip()}") if _is_bare_install(line.text) else line


def _indent(line: CellLine) -> int:
    return len(line.text) - len(line.text.lstrip())


def _logical_lines(lines: list[CellLine]) -> Iterator[list[CellLine]]:
    """Join the lines of one statement: after a backslash, and within Python's brackets or long strings."""
    parts: list[CellLine] = []
    depth, unread = 0, ""  # the brackets that are open, and the text that is yet to be searched for them
    for line in lines:
        if not parts and line.text.strip()[:1] in ("", "#"):
            continue
        parts.append(line)
        unread += f"{line.text}\n"
        if line.text.endswith("\\"):
            continue
        opened, unread = (0, "") if _ESCAPE.match(parts[0].text) else _left_open(unread)
        depth += opened
        if depth <= 0 and not unread:
            yield parts
            parts, depth = [], 0
    if parts:
        yield parts


def _left_open(text: str) -> tuple[int, str]:
    """Return how many brackets Python code leaves open, and the quotes of a long string that it leaves open."""
    code = _NOT_CODE.sub("", text)
    quotes = "".join(match["open"] or "" for match in _NOT_CODE.finditer(text))
    return sum(map(code.count, "([{")) - sum(map(code.count, ")]}")), quotes
