"""Installs real wheels, runs them, and sets each outcome beside gpucheck's verdicts.

    python -m benchmarks.imports WHEELS WORK --download
    python -m benchmarks.imports WHEELS WORK

It needs Linux on x86_64, Python 3.11 and user namespaces; --download needs micromamba too. It runs the packages' code.
"""

import argparse
import shlex
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from benchmarks.imports import BenchmarkError
from benchmarks.imports.download import download
from benchmarks.imports.index import digest, serve
from benchmarks.imports.score import Trial, describe, summarize
from benchmarks.imports.stack import KNOWN, Stack, read_stacks
from benchmarks.imports.truth import Truth, establish
from benchmarks.imports.verdict import Checker, Moment
from benchmarks.imports.workspace import Workspace


def parse_arguments(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.imports", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    option = parser.add_argument
    option("wheels", type=Path, help="a flat folder of wheels")
    option("work", type=Path, help="where environments, outcomes and gpucheck's reports are kept")
    option("--stacks", type=Path, default=KNOWN, metavar="FILE", help="default: the known stacks")
    option("--only", type=lambda text: text.split(","), default=[], metavar="ID,...", help="these stacks alone")
    option("--checkout", type=Path, default=Path(__file__).parents[2], help="the gpucheck to run; default: this one")
    option("--moment", type=Moment, choices=list(Moment), help="ask only before the install, or only after it")
    option("--jobs", type=int, default=1, metavar="N", help="how many stacks gpucheck is asked about at once")
    option("--afresh", action="store_true", help="install and run the stacks again")
    option("--counts", action="store_true", help="print the score and name no stack, to keep a set unseen")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--download", action="store_true", help="only fetch what the stacks need; nothing else uses the network")
    instead("--prepare", action="store_true", help="only install and run the stacks")
    instead("--serve", action="store_true", help="print gpucheck's commands, and serve their indexes until Ctrl-C")
    return parser.parse_args(words)


def prepare(stack: Stack, workspace: Workspace, afresh: bool) -> Truth:
    try:
        truth = establish(stack, workspace, afresh=afresh)
    except BenchmarkError as error:
        raise BenchmarkError(f"{stack.id}: {error}") from None
    for wheel in truth.wheels:
        digest(wheel, workspace)
    return truth


def keep_serving(truths: list[Truth], checker: Checker, moments: list[Moment]) -> None:
    with ExitStack() as servers, suppress(KeyboardInterrupt):
        for truth in truths:
            server = servers.enter_context(serve(truth.wheels, checker.workspace))
            for moment in moments:
                command = shlex.join(checker.command(truth, moment, server.index))
                print(f"# {truth.stack.id}, {moment}\n{command}", flush=True)
        signal.pause()


def measure(truths: list[Truth], checker: Checker, moments: list[Moment], *, jobs: int, with_names: bool) -> None:
    def ask(truth: Truth) -> list[Trial]:
        return [Trial(truth, moment, checker.ask(truth, moment)) for moment in moments]

    trials: list[Trial] = []
    with ThreadPoolExecutor(jobs) as pool:
        for truth, asked in zip(truths, pool.map(ask, truths), strict=True):
            trials += asked
            if with_names:
                print(*describe(truth, asked), sep="\n", end="\n\n", flush=True)
    for moment in moments:
        for line in summarize(moment, trials, with_names=with_names):
            print(line)
    if changed := sum(truth.differs_from_record for truth in truths):
        print(f"Stacks that did not do here what their file records: {changed}. The score uses what they did here.")


def run(arguments: argparse.Namespace) -> None:
    stacks = read_stacks(arguments.stacks, arguments.only)
    workspace = Workspace(arguments.wheels.resolve(), arguments.work.resolve(), arguments.stacks.stem)
    checker = Checker(arguments.checkout.resolve(), workspace)
    moments = [arguments.moment] if arguments.moment else list(Moment)
    # Otherwise an installed gpucheck would be measured in its place.
    if not (checker.checkout / "gpucheck/__main__.py").exists():
        raise BenchmarkError(f"{arguments.checkout} is not a checkout of gpucheck")
    if arguments.download:
        for stack in stacks:
            print(f"Fetching {stack.id}", flush=True)
            download(stack, workspace)
        return
    truths = (prepare(stack, workspace, arguments.afresh) for stack in stacks)
    if arguments.prepare:
        for truth in truths:
            print(*describe(truth, []), sep="\n", flush=True)
    elif arguments.serve:
        keep_serving(list(truths), checker, moments)
    else:
        measure(list(truths), checker, moments, jobs=max(arguments.jobs, 1), with_names=not arguments.counts)


def main(words: list[str] | None = None) -> None:
    try:
        run(parse_arguments(words))
    except BenchmarkError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
