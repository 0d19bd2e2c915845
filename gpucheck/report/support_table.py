"""The rows and sentences of `--supports`, which the text, Markdown and GitHub reports share."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from gpucheck.data import architectures
from gpucheck.model.finding import Finding
from gpucheck.model.machine import VENDOR_NAMES
from gpucheck.model.report import Result
from gpucheck.model.support import GpuSupport, Support
from gpucheck.report import wording
from gpucheck.report.opening import Opening, of_result
from gpucheck.text import counted, listed

HEADER = ("GPU", "Cards", "Runs", "Driver", "Limited by")
MARKS = {"yes": "✓", "no": "✗", "unknown": "?"}
_FAMILIAR = {"nvidia": "all: T4, A100, H100...", "amd": "all: MI300X, RX 7900..."}


class Row(NamedTuple):
    """The cells of one line of the table."""

    gpu: str
    cards: str
    status: str
    driver: str
    limited_by: str
    limited_in_short: str = ""  # `torch +2`


class Reason(NamedTuple):
    """Why some GPUs have their answer, in the finding of one of them."""

    status: str
    gpus: str
    subject: str
    finding: Finding


def distinct(results: Sequence[Result]) -> list[Result]:
    """Return one result for the machines that have the same answers, under all their names."""
    groups: dict[Hashable, list[Result]] = {}
    for result in results:
        shown = (result.machine.python, result.machine.platform, tuple(result.cell.items()))
        groups.setdefault((shown, result.supports, result.findings, result.baseline), []).append(result)
    names = (listed(filter(None, (one.machine.name for one in group)), 3) for group in groups.values())
    return [
        replace(group[0], machine=replace(group[0].machine, name=name or None))
        for group, name in zip(groups.values(), names, strict=True)
    ]


def opening(result: Result, support: Support, *, with_evidence: bool = False) -> Opening:
    """On how many architectures the install runs. If it fails on every one, also why."""
    mark, text = _extent(result, support)
    if result.passes:
        return Opening(mark, text, "")
    verdict = text if text.startswith(result.verdict) else f"{result.verdict}, {text}"
    return of_result(result, with_evidence=with_evidence)._replace(verdict=verdict)


def _extent(result: Result, support: Support) -> tuple[str, str]:
    """Return the verdict's mark, and on how many architectures the install runs."""
    mark, total = wording.VERDICT_MARKS[result.verdict], counted(len(support.gpus), "GPU architecture")
    if count := sum(row.status == "yes" for row in support.gpus):
        extent = f"runs on {count} of {total}" if support.has_gpu_code else "runs with any GPU, or none"
    elif count := sum(row.may_run for row in support.gpus):
        mark, extent = "?" if result.passes else mark, f"may run on {count} of {total}"
    elif support.gpus and all(row.status == "no" for row in support.gpus):
        extent = f"runs on none of {total}"
    else:
        return mark, wording.headline(result)
    return mark, f"{wording.headline(result)}: {extent}" if result.baseline else extent


def summary(support: Support) -> Iterator[str]:
    """Yield the sentences that hold for every GPU."""
    if not support.gpus:
        yield "This platform has no GPU that packages use."
    if support.driver:
        set_by = f", because of {listed(support.limited_by, 3)}" if support.limited_by else ""
        yield f"It needs NVIDIA driver {support.driver} or newer{set_by}."
    if not support.has_gpu_code and any(row.status == "yes" for row in support.gpus):
        yield "Nothing in the install shows a sign of GPU code."
    for choice in support.choices:
        yield f"From driver {choice.driver} on, the installer takes {listed(choice.packages, 3)}."
    if support.unread:
        yield f"The GPU code of {listed(support.unread, 3)} is not known, and may rule out more."


def rows(support: Support, *, in_full: bool = False) -> Iterator[Row]:
    """Yield a row for each architecture; one for a whole vendor where that says as much."""
    for vendor, group in _by_vendor(support.gpus):
        own = list(map(_row, group))
        is_uniform = len({row[2:] for row in own}) == 1 or all(answer.status == "no" for answer in group)
        if is_uniform and not in_full and vendor in _FAMILIAR and len(own) > 1:
            of_any = tuple(dict.fromkeys(name for answer in group for name in answer.limited_by))
            limited_by = tuple(name for name in of_any if all(name in one.limited_by for one in group)) or of_any
            yield _row(group[0]._replace(limited_by=limited_by))._replace(
                gpu=_vendor_name(vendor), cards=_FAMILIAR[vendor]
            )
        else:
            yield from own


def reasons(result: Result, support: Support) -> Iterator[Reason]:
    """Yield one finding for each code and package that rules GPUs out, leaves them in doubt or raises their driver."""
    told = {(finding.code, finding.package) for finding in result.findings if finding.needs_attention}
    groups: dict[tuple[str, str, str, str | None], dict[str, tuple[Finding, GpuSupport]]] = {}
    for row in support.gpus:
        is_of_every_gpu = row.status == "yes" and row.driver == support.driver and support.limited_by
        for finding in () if is_of_every_gpu else row.findings:
            vendor = architectures.named(row.arch).vendor
            groups.setdefault((vendor, row.status, finding.code, finding.package), {})[row.arch] = finding, row
    for (_, status, code, package), findings in groups.items():
        if (code, package) not in told:
            finding, row = list(findings.values())[-1]
            subject = f"{package or ''} {dict(row.versions).get(package or '', '')}".strip()
            told_of_all = _of_several(finding, row.arch) if len(findings) > 1 else finding
            yield Reason(status, spans(list(findings), support), subject, told_of_all)


def _of_several(finding: Finding, arch: str) -> Finding:
    """The finding of one GPU, worded for all that it stands for."""
    message = finding.message.replace(f", only the {arch}", "")
    return replace(finding, message=re.sub(rf"\bthe {arch}\b", "these GPUs", message))


def card_names(arches: Sequence[str], limit: int = 6) -> str:
    """`P100 and V100`: the best-known card of each architecture."""
    return listed(((*architectures.named(arch).cards, arch)[0] for arch in arches), limit)


def _row(answer: GpuSupport) -> Row:
    cards = ", ".join(architectures.named(answer.arch).cards)
    first, *others = answer.limited_by or ("",)
    in_short = f"{first} +{len(others)}" if others else first
    return Row(answer.arch, cards, answer.status, _driver(answer), listed(answer.limited_by, 2), in_short)


def _driver(answer: GpuSupport) -> str:
    if answer.driver and answer.last_driver:
        is_one_branch = answer.driver.partition(".")[0] == answer.last_driver
        return f"{answer.last_driver} only" if is_one_branch else f"{answer.driver} to {answer.last_driver}"
    if answer.driver:
        return f"{answer.driver}+"
    if answer.cuda:
        return f"CUDA {answer.cuda}+"
    return f"ROCm {answer.rocm}" if answer.rocm else ""


def _by_vendor(answers: Sequence[GpuSupport]) -> Iterator[tuple[str, list[GpuSupport]]]:
    for vendor, group in groupby(answers, lambda answer: architectures.named(answer.arch).vendor):
        yield vendor, list(group)


def _vendor_name(vendor: str) -> str:
    return next(name for key, name in VENDOR_NAMES.items() if key == vendor)


def spans(arches: Sequence[str], support: Support) -> str:
    """`sm_35 to sm_61 and AMD`."""
    found = []
    for vendor, group in _by_vendor(support.gpus):
        for is_among, answers in groupby(group, lambda answer: answer.arch in arches):
            names = [answer.arch for answer in answers] if is_among else []
            if len(names) > 2:
                names = [_vendor_name(vendor) if len(names) == len(group) else f"{names[0]} to {names[-1]}"]
            found += names
    return listed(found, 6)
