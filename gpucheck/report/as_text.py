"""The report for a terminal: the verdict, needs beside what the machine has, then what to do."""

import re
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from gpucheck.data.packages import is_runtime
from gpucheck.machine import machine_file
from gpucheck.model.finding import Code, Finding, Severity, Verdict
from gpucheck.model.machine import Machine
from gpucheck.model.need import backend
from gpucheck.model.package import Package
from gpucheck.model.report import Fix, Report, Result
from gpucheck.report import wording
from gpucheck.rules.build_on_machine import evidence_text
from gpucheck.text import clip, counted, listed, printable, redact

SCREEN = 24  # lines; past this, the report is told more briefly
TALL_SCREEN = 32  # the last table is worth this many
_STYLES = {"✓": "green", "✗": "red", "!": "yellow", "?": "yellow", "·": "dim"}
_MAX_ERRORS = 50  # that are listed without -v
_LONG_COMMAND = 400


class Line(NamedTuple):
    text: str = ""
    style: str = ""


class Detail(NamedTuple):
    tables: int  # packages shown with their needs beside the machine
    full: int  # findings shown with their evidence
    brief: int  # further warnings and notes, at a line each


_LEVELS = (Detail(3, 99, 0), Detail(2, 6, 6), Detail(1, 4, 4), Detail(0, 4, 3), Detail(0, 3, 1))


class TextReport:
    def __init__(self, width: int, *, verbose: bool) -> None:
        self._width = max(width, 30)
        self._verbose = verbose

    def lines(self, report: Report) -> list[Line]:
        if len(report.results) > 1:
            return list(self._fleet(report))
        if self._verbose:
            return [*self._result(report.results[0], Detail(10, 10**6, 0)), *self._evidence(report.results[0])]
        for detail in _LEVELS:
            # The limit is on what there is to say, so a narrow terminal is not told less.
            length = len(list(TextReport(80, verbose=False)._result(report.results[0], detail)))
            if length <= (TALL_SCREEN if detail.tables == 1 else SCREEN):
                break
        return list(self._result(report.results[0], detail))

    def machine(self, machine: Machine) -> Iterator[Line]:
        found = machine_file.to_json(machine)["libraries"]
        facts = {
            "Name": machine.name,
            "Python": f"{machine.python.label} ({machine.python.abi})" + " (given)" * ("python" in machine.given),
            "Platform": f"{machine.platform.label}{', WSL' * machine.wsl}" + " (given)" * ("platform" in machine.given),
            "Jetson": machine.jetson and f"L4T {machine.jetson}",
            "GPU": wording.gpus_text(machine) + " (given)" * ("gpu" in machine.given),
            "Problem": next((gpu.problem for gpu in machine.gpus or () if gpu.problem), None),
            "Driver": wording.driver_text(machine) + " (given)" * ("driver" in machine.given),
            "ROCm": machine.rocm and machine.rocm + " (given)" * ("rocm" in machine.given),
            "Libraries": "unknown" if found is None else " ".join(found) or "none that matter",
            "libstdc++": " ".join(f"{family}_{version}" for family, version in machine.symbol_versions.items()),
            "Tools": " ".join(machine.tools or ()),
            "Note": " ".join(machine.remarks),
        }
        for label, value in facts.items():
            if value:
                yield from self._wrapped(value, f"{label:<11}", " " * 11)

    def _wrapped(self, text: str, first: str = "", rest: str | None = None, style: str = "") -> Iterator[Line]:
        lines = textwrap.wrap(
            clip(printable(redact(text)), 2000),
            self._width,
            initial_indent=first,
            subsequent_indent=first if rest is None else rest,
            break_on_hyphens=False,
            break_long_words=len(max(text.split() or [""], key=len)) > 200 or self._width < 60,
        )
        yield from (Line(line, style) for line in lines)

    def _result(self, result: Result, detail: Detail) -> Iterator[Line]:
        mark = wording.VERDICT_MARKS[result.verdict]
        name = f"{result.machine.name}: " if result.machine.name else ""
        yield from self._wrapped(
            f"{wording.headline(result)}   {wording.extent(result)}", f"{mark} ", "  ", f"bold {_STYLES[mark]}"
        )
        yield from self._wrapped(name + wording.machine_text(result.machine), "  ")
        if result.sources:
            yield from self._wrapped(f"From {listed(result.sources, 3 + 99 * self._verbose)}", "  ")
        for remark in result.machine.remarks:
            yield from self._wrapped(remark, "  ")
        pending = list(result.findings)
        for package in _featured(result)[: detail.tables] if self._width >= 60 else ():
            yield from self._table(package, result, pending)
        yield from self._findings(pending, result, detail)
        for fix in result.fixes:
            yield from self._fix(fix)
        is_gpu_less = any(f.code in (Code.NO_GPU, Code.CPU_ONLY) for f in result.findings) and result.machine.gpus == ()
        if is_gpu_less and not result.machine.given & {"gpu", "platform"} and not result.machine.name:
            yield Line()
            yield from self._wrapped(
                "To check for a machine that has a GPU, give --gpu and --driver, or --machine.", style="dim"
            )

    def _table(self, package: Package, result: Result, pending: list[Finding]) -> Iterator[Line]:
        """Takes the package's findings out of `pending`."""
        own = [f for f in pending if f.package == package.name and f.severity is not Severity.NOTE and not f.ignored]
        shared = [
            f for f in result.findings if package.name in f.also and f.severity is not Severity.NOTE and not f.ignored
        ]
        ignored = [f for f in result.findings if f.ignored and package.name in (f.package, *f.also)]
        title = " → ".join((*package.chain[:-1], f"{package.label} {package.build}".strip()))
        file = package.artifact.name.text if package.artifact else None
        title += " (installed)" if package.installed else "" if package.fits or not file else f", nearest miss: {file}"
        place = next((f.location for f in own if f.location), None)
        if package.ecosystem == "conda" and not package.fits:
            title = title.replace(f" {package.build},", ",")
        yield Line()
        if len(title) > 14 or place:
            yield from self._wrapped(title + (f"   {place}" if place else ""), style="bold")
            title = ""
        yield from self._columns(title, "needs", "machine", "bold" if title else "dim")
        for row in wording.rows(package, result):
            gravest = next((finding for finding in own + shared if finding.code in row.codes), None)
            is_ignored = any(finding.code in row.codes for finding in ignored)
            mark = "·" if is_ignored else "✓" if row.is_known else "?"
            mark = wording.SEVERITY_MARKS[gravest.severity] if gravest else mark
            yield from self._columns(f"  {mark} {row.label}", row.needs, row.has, _STYLES[mark] if mark != "✓" else "")
            for finding in [finding for finding in own if finding.code in row.codes]:
                own.remove(finding)
                pending.remove(finding)
                yield from self._tagged(wording.detail(finding, beside=file), finding, "    ", "    ")
        for finding in own:
            pending.remove(finding)
            yield from self._tagged(
                wording.detail(finding, beside=file), finding, f"  {wording.SEVERITY_MARKS[finding.severity]} ", "    "
            )

    def _columns(self, label: str, needs: str, has: str, style: str) -> Iterator[Line]:
        width = (min(self._width, 80) - 17) // 2
        cells = (textwrap.wrap(clip(printable(text), 300), width, break_on_hyphens=False) for text in (needs, has))
        for left, middle, right in zip_longest([printable(label)], *cells, fillvalue=""):
            yield Line(f"{left:<15}{middle:<{width + 2}}{right}".rstrip(), style)

    def _tagged(self, text: str, finding: Finding, first: str, rest: str) -> Iterator[Line]:
        tag = f"[{finding.code}{',ignored' if finding.ignored else ''}]"
        style = "dim" if finding.ignored or finding.severity is Severity.NOTE else ""
        yield from self._wrapped(f"{clip(text, 1500)} {tag}", first, rest, style)

    def _findings(self, findings: Sequence[Finding], result: Result, detail: Detail) -> Iterator[Line]:
        if findings:
            yield Line()
        brief, left_out = 0, []
        for index, finding in enumerate(findings):
            mark = (
                "·"
                if finding.ignored
                else "?"
                if finding.verdict is Verdict.UNKNOWN
                else wording.SEVERITY_MARKS[finding.severity]
            )
            about = wording.subject_of(finding, result)
            if finding.severity is Severity.NOTE and finding.package and not self._verbose:
                about = finding.package + (f" (also {listed(finding.also, 1)})" if finding.also else "")
            elif finding.location:
                about = f"{about} ({finding.location})" if about else str(finding.location)
            lead = f"{about}: " if about else ""
            if index < detail.full:
                is_plain = finding.severity is Severity.NOTE and not self._verbose
                yield from self._tagged(
                    lead + (finding.message if is_plain else wording.detail(finding)), finding, f"{mark} ", "  "
                )
            elif (finding.blocks and index < _MAX_ERRORS) or (brief := brief + 1) <= detail.brief:
                lead = (
                    f"{finding.package}{f' ({finding.location})' if finding.location else ''}: "
                    if finding.package
                    else lead
                )
                room = max(self._width - len(finding.code) - 5, len(lead) + 12)
                yield from self._tagged(clip(printable(lead + finding.message), room), finding, f"{mark} ", "  ")
            else:
                left_out.append(finding)
        if left_out:
            counts = Counter(finding.severity for finding in left_out)
            more = listed(counted(count, f"more {severity}") for severity, count in counts.items())
            yield from self._wrapped(f"{more}; -v shows all.", "  ", style="dim")

    def _fix(self, fix: Fix) -> Iterator[Line]:
        yield Line()
        yield from self._wrapped(f"{wording.fix_label(fix)}: {fix.summary}", rest="  ", style="bold")
        for command in filter(None, (fix.command, fix.check_command)):
            if len(command) > _LONG_COMMAND and not self._verbose:
                yield from self._wrapped("-v shows the whole command.", "  ", style="dim")
                break
            yield from (Line(line, "cyan") for line in self._command(printable(command)))

    def _command(self, command: str) -> Iterator[str]:
        """Broken only between its words, with the shell's continuation, so that it can be pasted."""
        if sys.platform == "win32":  # Its shells each have a continuation of their own.
            yield f"  {command}"
            return
        line = " "
        for word in re.findall(r"(?:'[^']*'|\"[^\"]*\"|\S)+", command):
            if len(line) + len(word) + 3 > self._width and line.strip():
                yield f"{line} \\"
                line = "   "
            line += f" {word}"
        yield line

    def _evidence(self, result: Result) -> Iterator[Line]:
        yield Line()
        for package in sorted(result.packages, key=lambda package: package.name):
            source = "installed" if package.installed else package.artifact.name.text if package.artifact else ""
            yield from self._wrapped(f"{package.label}   {source}", rest="    ")
            for need in package.needs:
                variant = f"[{need.variant}] " if need.variant else ""
                use = "" if need.use == "always" else f" ({need.use})"
                text = f"{variant}{need.kind} {need.value}{use}: {need.source.name.lower()}, {evidence_text(need)}"
                yield from self._wrapped(text.replace(" :", ":"), "    ", "        ", "dim")

    def _fleet(self, report: Report) -> Iterator[Line]:
        results = sorted(report.results, key=lambda result: -list(Verdict).index(result.verdict))
        counts = listed(f"{count} {verdict}" for verdict, count in Counter(r.verdict for r in results).items())
        mark = wording.VERDICT_MARKS[report.verdict]
        yield from self._wrapped(
            f"{report.verdict}   {len(results)} machines: {counts}", f"{mark} ", "  ", f"bold {_STYLES[mark]}"
        )
        if sources := [source for result in results for source in result.sources]:
            yield from self._wrapped(f"From {listed(sources, 3)}", "  ")
        if given := results[0].machine.given:
            yield from self._wrapped(f"Options replace each machine's {listed(sorted(given))}.", "  ")
        yield Line()
        names = [clip(printable(result.machine.name or "machine"), 40) for result in results]
        for name, result in zip(names, results, strict=True):
            mark = wording.VERDICT_MARKS[result.verdict]
            first = f"{mark} {name:<{max(map(len, names))}}  {result.verdict:<12}  "
            text = "CPU only" if result.verdict is Verdict.COMPATIBLE and result.cpu_only else ""
            text = ": ".join(filter(None, (text, wording.reason(result)))) or wording.gpus_text(result.machine)
            yield from self._wrapped(text, first, " " * min(len(first), self._width // 2), _STYLES[mark])
        told: dict[tuple[object, ...], tuple[Finding, Result, list[str]]] = {}
        for name, result in zip(names, results, strict=True):
            for finding in result.findings:
                if not finding.ignored and (self._verbose or finding.severity is not Severity.NOTE):
                    told.setdefault((finding.code, finding.package, finding.message), (finding, result, []))[2].append(
                        name
                    )
        gravest_first = sorted(told.values(), key=lambda one: one[0].severity.rank)
        for finding, result, where in gravest_first[: None if self._verbose else 5]:
            yield Line()
            about = " ".join(filter(None, (wording.subject_of(finding, result), f"on {listed(where, 3)}")))
            yield from self._tagged(f"{about}: {finding.message}", finding, "", "  ")
        first_fixes = (
            result.fixes[0] for result in results if result.fixes and result.verdict is not Verdict.COMPATIBLE
        )
        for fix in list(dict.fromkeys(first_fixes))[:3]:
            where = [name for name, result in zip(names, results, strict=True) if fix in result.fixes]
            yield from self._fix(replace(fix, summary=f"{fix.summary} For {listed(where, 3)}.", check_command=None))


def _featured(result: Result) -> list[Package]:
    """Those worth a table: the ones at fault, else the GPU packages, else a lone target."""
    install = result.install
    tabular = {
        code
        for code in Code
        if code not in (Code.NOT_FOUND, Code.CONFLICT, Code.UNREACHABLE, Code.UNREADABLE, Code.NOT_CHECKED)
    }
    live = [f for f in result.findings if f.severity is not Severity.NOTE and not f.ignored]
    names = [
        f.package
        for f in live
        if f.code in tabular and f.package in install and (f.blocks or result.verdict is Verdict.COMPATIBLE)
    ]
    at_fault = [install[name] for name in dict.fromkeys(names) if name]
    if result.verdict is not Verdict.COMPATIBLE:
        return at_fault
    told = {name for finding in live for name in (finding.package, *finding.also)}
    on_gpu = [p for p in result.packages if backend(p.needs) and not is_runtime(p.name, p.ecosystem)]
    on_gpu.sort(key=lambda p: (p.name not in ("torch", "pytorch"), not p.requested, len(p.chain), p.name))
    requested = [package for package in result.packages if package.requested and package.artifact]
    return at_fault + [p for p in on_gpu if p.name not in told] or requested[: len(requested) == 1]
