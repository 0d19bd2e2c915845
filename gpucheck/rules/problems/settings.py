"""Words the problems with an installer's settings."""

from collections.abc import Iterable, Iterator

from gpucheck.data.tables import table
from gpucheck.model.finding import Code, Finding
from gpucheck.model.machine import Machine
from gpucheck.model.problems.settings import (
    DriverAssumed,
    FileIndexOverruled,
    FileOptionIgnored,
    LaterIndexesNotAsked,
    MaybeOnUnseenIndex,
    SettingsNotApplied,
    UndatedFilesLeftOut,
    UploadTimesMissing,
)
from gpucheck.rules.problems.base import error, explain, not_checked, warning
from gpucheck.text import listed


@explain.register
def _settings_not_applied(problem: SettingsNotApplied, machine: Machine) -> Iterator[Finding]:
    named = f"{'setting' if len(problem.settings) == 1 else 'settings'} {listed(problem.settings, 20)}"
    message = f"gpucheck does not apply the {named}, which can change "
    if _choose_python(problem.settings):
        message += f"the Python that {problem.tool} takes. Name that with --python."
    else:
        message += f"what {problem.tool} installs."
    yield not_checked(problem, message)


def _choose_python(settings: Iterable[str]) -> bool:
    rows = (row for command in table("installers")["unmodelled"].values() for row in command.get("python", ()))
    return {row.partition("=")[0] for row in rows}.issuperset(settings)


@explain.register
def _maybe_on_unseen_index(problem: MaybeOnUnseenIndex, machine: Machine) -> Iterator[Finding]:
    message = "No known index has it, but settings that could not be read may name another; give --extra-index-url."
    yield warning(problem, Code.NOT_CHECKED, message)


@explain.register
def _file_option_ignored(problem: FileOptionIgnored, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, f"uv ignores {problem.option} in a requirements file.")


@explain.register
def _file_index_overruled(problem: FileIndexOverruled, machine: Machine) -> Iterator[Finding]:
    message = f"uv does not use the file's --index-url {problem.index}, since it is given another default index."
    yield not_checked(problem, message)


@explain.register
def _undated_files_left_out(problem: UndatedFilesLeftOut, machine: Machine) -> Iterator[Finding]:
    message = (
        f"{problem.index} gives no upload times, so uv's exclude-newer passes over its files. "
        "To keep them, set exclude-newer = false on that index."
    )
    yield not_checked(problem, message)


@explain.register
def _driver_assumed(problem: DriverAssumed, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, "uv picks torch's CUDA by the driver, which was taken to be the newest; give --driver.")


@explain.register
def _upload_times_missing(problem: UploadTimesMissing, machine: Machine) -> Iterator[Finding]:
    yield error(problem, Code.NOT_FOUND, "Under uploaded-prior-to, pip stops at its files, which have no date.")


@explain.register
def _later_indexes_not_asked(problem: LaterIndexesNotAsked, machine: Machine) -> Iterator[Finding]:
    message = (
        f"uv takes it from {problem.index} alone, the first index that has it. "
        "With UV_INDEX_STRATEGY=unsafe-best-match it would ask the others too."
    )
    yield not_checked(problem, message)
