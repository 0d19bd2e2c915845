"""Words the problems of reading indexes, and of the wheels and sdists that an installer does take."""

from collections.abc import Iterator
from dataclasses import replace

from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.machine import Machine
from gpucheck.model.problems import pypi
from gpucheck.rules.problems.base import error, explain, not_checked, warning


@explain.register
def _egg_chosen(problem: pypi.EggChosen, machine: Machine) -> Iterator[Finding]:
    message = "It is an egg: pip cannot install it, but easy_install on this Python can."
    yield warning(problem, Code.LEGACY_FORMAT, message, problem.place)


@explain.register
def _yanked_chosen(problem: pypi.YankedChosen, machine: Machine) -> Iterator[Finding]:
    reason = f": {problem.reason[:200]}" if problem.reason else ""
    yield warning(problem, Code.YANKED, f"This release is yanked{reason}.", problem.place)


@explain.register
def _direct_source(problem: pypi.DirectSourceNotBuilt, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, f"It is built from {problem.place}, so neither it nor its dependencies were checked.")


@explain.register
def _locked_source(problem: pypi.LockedSourceNotBuilt, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, f"It is source code in {problem.place}, so only its dependencies were checked.")


@explain.register
def _index_refused(problem: pypi.IndexRefused, machine: Machine) -> Iterator[Finding]:
    message = f"{problem.place} answered 403 for some projects, which were taken from the other indexes."
    yield not_checked(problem, message)


@explain.register
def _find_links_skipped(problem: pypi.FindLinksSkipped, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, f"--find-links {problem.place} was passed over, as pip does: {problem.reason}.")


@explain.register
def _undated_files(problem: pypi.UndatedFiles, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, "An index gives no upload times, so the installer's date limit may refuse its files.")


@explain.register
def _not_in_saved_metadata(problem: pypi.NotInSavedMetadata, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, "Dependencies that the saved metadata lacks were not checked.")


@explain.register
def _maybe_unnamed_source(problem: pypi.MaybeUnnamedSource, machine: Machine) -> Iterator[Finding]:
    message = "It is on no index. If it is one of the URLs or folders that have no name, write that as name @ URL."
    yield not_checked(problem, message)


@explain.register
def _hash_not_compared(problem: pypi.HashNotCompared, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, "Its hash was not compared, since that means downloading the whole file.")


@explain.register
def _file_out_of_reach(problem: pypi.FileOutOfReach, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, "Its dependencies are not known: its file could not be fetched.")


@explain.register
def _sdist_out_of_reach(problem: pypi.SdistOutOfReach, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, "It has only an sdist, which could not be read, and is assumed to need no compiler.")


@explain.register
def _sdist_partly_read(problem: pypi.SdistPartlyRead, machine: Machine) -> Iterator[Finding]:
    yield not_checked(
        problem, "Its dependencies are not known, since only the start of its sdist was read; --inspect full reads all."
    )


@explain.register
def _dynamic_dependencies(problem: pypi.DynamicDependencies, machine: Machine) -> Iterator[Finding]:
    yield not_checked(problem, "Its dependencies are known only by building it, which gpucheck never does.")


@explain.register
def _pure_source_build(problem: pypi.PureSourceBuild, machine: Machine) -> Iterator[Finding]:
    message = "It would be built from its sdist, which is pure Python and needs no compiler."
    yield replace(error(problem, Code.SOURCE_ONLY, message), severity=Severity.NOTE)
    if problem.recipe and problem.recipe.setup_py:
        from gpucheck.rules.builds import judge

        yield from judge.of_pure_sdist(problem, machine)


@explain.register
def _source_build(problem: pypi.SourceBuild, machine: Machine) -> Iterator[Finding]:
    from gpucheck.rules.builds import judge

    return judge.of_native_sdist(problem, machine)
