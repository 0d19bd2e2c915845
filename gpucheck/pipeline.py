"""Request → machines → what is wanted → a result for each machine → fixes."""

import logging
import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from gpucheck.config import installer
from gpucheck.errors import FetchError, InputError
from gpucheck.evidence.inspection import Progress, no_progress
from gpucheck.inputs import targets
from gpucheck.judge import Judge, Setting
from gpucheck.machine.describe import Machines, describe
from gpucheck.machine.interpreter import active_prefix
from gpucheck.model.finding import Code, Finding, Severity, fetch_failure
from gpucheck.model.report import Report, Result
from gpucheck.model.request import Request
from gpucheck.model.wanted import Wanted
from gpucheck.net import cache
from gpucheck.net.client import Client
from gpucheck.parsing import MAX_FILE_BYTES
from gpucheck.rules.gate import Gate
from gpucheck.tasks import Task
from gpucheck.text import clip, counted, size_text

log = logging.getLogger("gpucheck")


def run(request: Request, progress: Progress = no_progress, described: Task[Machines] | None = None) -> Report:
    """Raises InputError for bad usage. Any other failure is an `unknown` verdict with its cause."""
    _check_usage(request)
    machines = described.result() if described else describe(request)
    try:
        return _report(request, machines, progress)
    except InputError:
        raise
    except FetchError as error:
        failure = fetch_failure(error)
    except Exception as error:
        log.info("Internal error", exc_info=True)
        message = f"gpucheck failed with {type(error).__name__}: {clip(str(error))}. Please report this, with -v."
        failure = Finding(code=Code.UNREADABLE, message=message)
    return Report(results=tuple(Result(machine=machine, findings=(failure,)) for machine in machines.complete.result()))


def _report(request: Request, machines: Machines, progress: Progress) -> Report:
    prefix = machines.local.prefix if machines.local else active_prefix()
    store = cache.Cache(None if request.no_cache else Path(request.cache_dir or cache.default_folder()))

    def fetch(url: str) -> bytes:
        with closing(Client(installer.load(request, Wanted(), prefix).settings, store)) as early:
            return early.download(url, MAX_FILE_BYTES // 10)

    wanted, saved = targets.read(request, fetch)
    config = installer.load(request, wanted, prefix)
    if wanted.entries and not request.installed:
        targets.read_limits(config.limits, wanted, request, fetch)
    interpreter = machines.local
    if request.installed and not interpreter and (request.platform or request.machine):
        interpreter = machines.user.result()
    # The links of saved metadata are tried once: what they lead to is only an addition.
    client = Client(config.settings._replace(retries=0) if saved else config.settings, store)
    with (
        closing(client),
        closing(Judge(Setting(request, client, config.sources, saved, interpreter, progress))) as judge,
    ):
        results = [
            judge.result(wanted, outline, lambda index=index: machines.complete.result()[index])  # type: ignore[misc]
            for index, outline in enumerate(machines.outlines)
        ]
        log.info("The verdict took %s and %s.", counted(client.requests, "request"), size_text(client.received))
        if not request.no_fixes:
            results = _with_fixes(judge, wanted, results)
            log.info("With fixes, %s and %s.", counted(client.requests, "request"), size_text(client.received))
    store.prune()
    return Report(results=tuple(results))


def _with_fixes(judge: Judge, wanted: Wanted, results: list[Result]) -> list[Result]:
    if all(finding.severity is Severity.NOTE for result in results for finding in result.findings):
        return results
    from gpucheck.fixes.search import fixes_for

    found = {}
    mended = []
    for result in results:
        machine = result.machine
        key = (machine.python, machine.platform, machine.gpus, machine.cuda, machine.driver, result.findings)
        if key not in found:
            # A fleet costs no more than its platforms do, so its fixes come from what is already at hand.
            found[key] = fixes_for(judge, wanted, result, may_fetch=len(results) == 1)
        mended.append(replace(result, fixes=found[key]))
    return mended


def _check_usage(request: Request) -> None:
    if not (request.targets or request.requirement or request.metadata or request.installed):
        raise InputError("nothing to check: name a package or a file, as in `gpucheck torch` (see --help)")
    for channel in request.channel:
        if channel.lower().endswith((".txt", ".in")) or os.path.isfile(channel):  # noqa: PTH113
            raise InputError(f"-c {channel}: -c names a conda channel; for a constraints file, use --constraint")
    if request.timeout is not None and not 0 < request.timeout < 10**6:
        raise InputError(f"--timeout {request.timeout:g}: expected a number of seconds above 0")
    if request.inspect not in ("auto", "never", "full") or request.installer not in (None, "pip", "uv"):
        raise InputError("inspect is auto, never or full, and installer is pip or uv")
    Gate.of(request)
