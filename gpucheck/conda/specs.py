"""Match specs and versions, through the parts of rattler that start no runtime and so are safe in this process."""

import ast
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import rattler
from rattler import exceptions

from gpucheck.errors import InputError
from gpucheck.model.machine import Machine
from gpucheck.model.platforms import conda_subdir
from gpucheck.model.requirements import CondaRequirement
from gpucheck.text import clip

_INVALID = (
    exceptions.InvalidMatchSpecError,
    exceptions.InvalidVersionError,
    exceptions.InvalidVersionSpecError,
    exceptions.InvalidPackageNameError,
    exceptions.PackageNameMatcherParseError,
    ValueError,
)


class Spec(NamedTuple):
    name: str
    text: str  # without its channel
    channel: str | None
    entry: CondaRequirement


def parse(entry: CondaRequirement) -> Spec:
    channel, _, text = entry.spec.strip().rpartition("::")
    if in_brackets := re.search(r"""channel=["']?([^,"'\]]+)["']?,? ?""", text):
        channel, text = in_brackets[1], text.replace(in_brackets[0], "").replace("[]", "")
    try:
        name = _match_spec(text).name.normalized
    except _INVALID as error:
        where = f"{entry.location}: " if entry.location else ""
        raise InputError(
            f"{where}{clip(entry.spec, 80)!r} is not a valid conda spec ({clip(str(error), 100)})"
        ) from None
    return Spec(str(name), text, without_subdir(channel) or None, entry)


def without_subdir(channel: str) -> str:
    return re.sub(r"/(noarch|(linux|osx|win)-(32|64|arm\w+|aarch64|ppc64le|s390x))$", "", channel)


@lru_cache(maxsize=4096)
def _match_spec(text: str) -> rattler.MatchSpec:
    return rattler.MatchSpec(text)


def matches(spec: str, record: Mapping[str, Any]) -> bool:
    """False for a record or spec that conda could not read either."""
    try:
        build = rattler.BuildString(str(record.get("build") or "0"))
        number = int(record.get("build_number") or 0)
        return _match_spec(spec).matches(
            rattler.PackageRecord(record["name"], str(record["version"]), build, number, "noarch")
        )
    except (*_INVALID, TypeError, OverflowError):
        return False


@lru_cache(maxsize=4096)
def allows(name: str, specifier: str, version: str) -> bool:
    """Whether a dependency's version part takes a version, whatever it says of the build."""
    part = re.sub(r"([<>=!~,|])\s+", r"\1", specifier).partition(" ")[0]
    return matches(f"{name} {part}", {"name": name, "version": version})


def version_key(text: object) -> rattler.Version:
    try:
        return rattler.Version(str(text))
    except _INVALID:
        return rattler.Version("0")


def is_selected(selector: str | None, machine: Machine) -> bool:
    """An environment file's `# [linux and not aarch64]` or `sel(win)`."""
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
