"""Poetry's spelling of versions and dependencies, in PEP 508's."""

import re
from typing import Any

from gpucheck.parsing import as_text, as_texts
from gpucheck.text import dotted, numbers

# A Pipfile can spell a marker as a key.
_MARKER_KEYS = (
    "sys_platform",
    "os_name",
    "platform_system",
    "platform_machine",
    "python_version",
    "python_full_version",
)


def specifier(text: str) -> str:
    """PEP 440 cannot spell alternatives, so they become the range that spans them all."""
    ranges = [_clauses(part) for part in re.split(r"\|+", text)]
    if len(ranges) == 1:
        return ",".join(ranges[0])
    lows, highs = ([_bound(clauses, sign) for clauses in ranges] for sign in "><")
    ends = ((min, lows), (max, highs))
    return ",".join(pick(bounds, key=_height) for pick, bounds in ends if all(bounds))


def _bound(clauses: list[str], sign: str) -> str:
    """The clause that limits a range from below or from above; empty if it is open there."""
    for clause in clauses:
        parts = numbers(version := clause.lstrip("<>=~"))
        if clause.startswith(sign):
            return clause
        if clause.startswith(("==", "~=")) and parts:
            fixed = parts[:-1] if clause[0] == "~" else parts
            return f">={version.removesuffix('.*')}" if sign == ">" else f"<{dotted((*fixed[:-1], fixed[-1] + 1))}"
    return ""


def _height(clause: str) -> tuple[int, ...]:
    return numbers(clause.lstrip("<>="))


def _clauses(text: str) -> list[str]:
    clauses = []
    for sign, version in re.findall(r"(\^|~=?|[<>!=]=?)?\s*([\w.*+!-]+)", text):
        parts = numbers(version)
        if sign in ("^", "~"):
            first_nonzero = next((index for index, part in enumerate(parts) if part), len(parts) - 1)
            raised = first_nonzero if sign == "^" else min(1, len(parts) - 1)
            clauses += [f">={version}", f"<{dotted((*parts[:raised], parts[raised] + 1))}"]
        elif version != "*":
            clauses.append(f"{'==' if sign in ('', '=') else sign}{version}")
    return clauses


def marker(declared: dict[str, Any]) -> str:
    parts = [as_text(declared["markers"])] if declared.get("markers") else []
    parts += (f"{key} {as_text(declared[key])}" for key in _MARKER_KEYS if key in declared)
    if "platform" in declared:
        parts.append(f"sys_platform == '{declared['platform']}'")
    for clause in filter(None, specifier(as_text(declared.get("python", "*"))).split(",")):
        sign, version = re.split(r"(?<=[<>=])(?=\d)", clause, maxsplit=1)
        variable = "python_full_version" if version.count(".") > 1 else "python_version"
        parts.append(f"{variable} {sign} '{version}'")
    return " and ".join(f"({part})" for part in parts)


def variants(declared: object) -> list[dict[str, Any]]:
    """A dependency is a version, a table, or a list of tables."""
    items = declared if isinstance(declared, list) else [declared]
    return [item if isinstance(item, dict) else {"version": as_text(item)} for item in items]


def requirement_text(name: str, declared: dict[str, Any], url: str | None = None) -> str:
    extras = f"[{','.join(as_texts(declared['extras']))}]" if declared.get("extras") else ""
    url = url or (f"git+{declared['git']}" if "git" in declared else declared.get("url"))
    what = f" @ {url}" if url else specifier(as_text(declared.get("version", "*")))
    return f"{name}{extras}{what}" + (f" ; {condition}" if (condition := marker(declared)) else "")


def index_options(sources: list[dict[str, Any]]) -> list[tuple[str, str]]:
    """A primary source replaces the default index, unless that is listed too, as a source without a URL."""
    searched = [source for source in sources if source.get("priority") != "explicit"]
    options = [("extra-index-url", as_text(source["url"])) for source in searched if "url" in source]
    primary = [source for source in searched if source.get("priority", "primary") in ("primary", "default")]
    if primary and all("url" in source for source in searched):
        options.insert(0, ("index-url", as_text(primary[0]["url"])))
    return options
