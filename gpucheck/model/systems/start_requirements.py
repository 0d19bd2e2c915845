"""What NVIDIA's runtime asks of a host before it starts an image, and which drivers cuda-compat serves."""

import operator
import re
from collections.abc import Mapping
from typing import Literal

from gpucheck.data import cuda
from gpucheck.data.tables import table
from gpucheck.model.machine import Gpu, Machine
from gpucheck.model.uncertain import all_of, any_of
from gpucheck.text import dotted, numbers

Market = Literal["consumer", "workstation", "data_centre"]
_BRANDS: dict[Market, tuple[str, ...]] = {
    "consumer": ("geforce",),
    "workstation": ("quadro", "quadrortx", "nvidiartx", "nvidia"),
    "data_centre": ("tesla", "nvidia"),
}
_TERM = re.compile(r"(cuda|driver|arch|brand)(!=|<=|>=|=|<|>)(.+)", re.IGNORECASE)
_COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def of_cuda_image(release: tuple[int, ...]) -> str:
    """Return the NVIDIA_REQUIRE_CUDA of nvidia/cuda."""
    facts = table("images")["cuda"]
    brands = facts["brands"] + (facts["consumer_brands"] if release <= numbers(facts["consumer_brands_until"]) else [])
    older = (f"brand={brand},driver>={n},driver<{n + 1}" for n in older_branches(release) for brand in brands)
    return " ".join((f"cuda>={dotted(release)}", *older))


def older_branches(release: tuple[int, ...]) -> list[int]:
    """The driver branches that a release's cuda-compat serves. One past the table is taken to be like the last."""
    rows: dict[str, list[int]] = table("images")["cuda"]["branches"]
    return next((branches for start, branches in reversed(rows.items()) if numbers(start) <= release), [])


def is_long_term(branch: int) -> bool:
    """Whether the cuda-compat of some release serves this branch of the driver."""
    return any(branch in branches for branches in table("images")["cuda"]["branches"].values())


def requirements_in(variables: Mapping[str, str]) -> dict[str, str]:
    """Return the expressions that have to hold, by their variables."""
    if variables.get("NVIDIA_DISABLE_REQUIRE", "").lower() in ("1", "t", "true"):
        return {}
    found = {name: value for name, value in variables.items() if re.match(r"NVIDIA_REQUIRE_(?!JETPACK)", name)}
    if not found.get("NVIDIA_REQUIRE_CUDA") and (version := numbers(variables.get("CUDA_VERSION", ""))):
        found["CUDA_VERSION"] = f"cuda>={dotted((*version, 0)[:2])}"
    return {name: value for name, value in found.items() if value.strip() and "$" not in value}


def holds(expression: str, gpu: Gpu, machine: Machine) -> bool | None:
    """A space is OR and a comma is AND. None if too little is known of the machine."""
    alternatives = (filter(None, text.split(",")) for text in expression.split())
    return any_of(all_of(_term_holds(term, gpu, machine) for term in terms) for terms in alternatives)


def market_of(gpu: Gpu) -> Market | None:
    facts, name = table("images")["cards"], re.sub(r"[_-]", " ", (gpu.name or "").lower())
    if (gpu.architecture and gpu.architecture.capability in facts["data_centre_only"]) or "server" in name:
        return "data_centre"
    markets: tuple[Market, ...] = ("consumer", "data_centre", "workstation")
    return next((market for market in markets if re.search(facts[market], name)), None)


def driver_branch(machine: Machine) -> int | None:
    own = machine.cuda_of_driver or machine.cuda
    return numbers(machine.driver)[0] if machine.driver else cuda.first_branch(numbers(own or ""))


def _term_holds(term: str, gpu: Gpu, machine: Machine) -> bool | None:
    match = _TERM.fullmatch(term)
    if match is None:
        return None
    subject, compare, value = match[1].lower(), _COMPARISONS[match[2]], match[3].lower()
    if subject == "brand":
        market = market_of(gpu)
        return (value in _BRANDS[market]) == (match[2] == "=") if market else None
    own = {
        "cuda": numbers(machine.cuda_of_driver or machine.cuda or ""),
        "driver": numbers(machine.driver or str(driver_branch(machine) or "")),
        "arch": divmod(gpu.architecture.capability, 10) if gpu.architecture else (),
    }[subject]
    if not own or not numbers(value):
        return None
    return bool(compare((*own, 0, 0)[:3], (*numbers(value), 0, 0)[:3]))
