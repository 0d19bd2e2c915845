"""The selectors of an environment file: `# [linux and not aarch64]` and `sel(win)`."""

import ast

from gpucheck.model.machine import Machine
from gpucheck.model.platforms import conda_subdir


def is_selected(selector: str | None, machine: Machine) -> bool:
    """Whether a line with this selector, or with none, applies on a machine."""
    if not selector:
        return True
    subdir = conda_subdir(machine.platform)
    system = subdir.partition("-")[0]
    facts = {
        system,
        subdir.replace("-", ""),
        machine.platform.cpu,
        machine.platform.arch,
        "unix" if system != "win" else "",
    }
    try:
        return _is_true(ast.parse(selector.strip(), mode="eval").body, facts)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return True  # What cannot be read drops no line.


def _is_true(selector: ast.expr, facts: set[str]) -> bool:
    match selector:
        case ast.Name(id=word):
            return word in facts
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return not _is_true(operand, facts)
        case ast.BoolOp(op=ast.And(), values=operands):
            return all(_is_true(operand, facts) for operand in operands)
        case ast.BoolOp(op=ast.Or(), values=operands):
            return any(_is_true(operand, facts) for operand in operands)
    raise ValueError("not a selector")
