"""The import contracts let reports and fixes read findings. These tests see that the rules alone make them."""

import ast
import pkgutil
from importlib import import_module
from pathlib import Path

import gpucheck
from gpucheck.model import problems
from gpucheck.model.problems.base import Problem
from gpucheck.rules.problems import explain

PACKAGE = Path(gpucheck.__file__).parent


def makes_a_finding(path):
    calls = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call))
    return any(isinstance(call.func, ast.Name) and call.func.id == "Finding" for call in calls)


def kinds_of(base):
    return [kind for child in base.__subclasses__() for kind in kinds_of(child) or [child]]


def test_no_finding_is_made_outside_the_rules():
    assert {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py") if makes_a_finding(path)} == {"rules"}


def test_every_problem_has_its_wording():
    for module in pkgutil.iter_modules(problems.__path__):
        import_module(f"{problems.__name__}.{module.name}")
        import_module(f"gpucheck.rules.problems.{module.name}")  # where `explain` would look
    assert [kind for kind in kinds_of(Problem) if explain.dispatch(kind) is explain.dispatch(Problem)] == []
