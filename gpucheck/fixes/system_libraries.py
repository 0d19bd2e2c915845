"""The fixes for a missing library that change the machine: a package of the system, or the loader's path."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from gpucheck.data import libraries
from gpucheck.fixes.case import Case
from gpucheck.fixes.commands import check
from gpucheck.fixes.scripts import image_loader_path
from gpucheck.model.cause import MissingLibraries
from gpucheck.model.finding import Code
from gpucheck.model.loading import Absent
from gpucheck.model.plan import Plan
from gpucheck.model.report import Fix, Result
from gpucheck.rules.part_outcomes import not_found, outcomes
from gpucheck.rules.run import best_build
from gpucheck.text import listed

_RUNNERS = {"uv add": "uv run", "poetry": "poetry run", "pdm": "pdm run", "pipenv": "pipenv run", "pixi": "pixi run"}
_NOT_CHECKED = "Only a run on the changed machine can check this."
_SITE_PACKAGES = 'import sysconfig; print(sysconfig.get_path("platlib"))'


def system_packages(case: Case) -> Iterator[Fix]:
    machine = case.machine
    if machine.platform.libc != "glibc" or case.is_in_image:
        return
    known = {
        one.soname.name: libraries.system_package(one.soname)
        for one in absent_libraries(case.result)
        if not one.stranded
    }
    # A remark after a name says that today's systems no longer have it.
    packages = {library: name for library, name in known.items() if name and " " not in name}
    supplied = replace(machine, libraries=frozenset({*(machine.libraries or ()), *packages}))
    if not packages or not case.is_solved_by(case.evaluator.on_other_machine(case.result, supplied)):
        return
    names = list(dict.fromkeys(packages.values()))
    yield Fix(
        kind="system",
        summary=f"Install {listed(packages, 3)} on the system. The command is for Debian and Ubuntu. {_NOT_CHECKED}",
        command=shlex.join(["sudo", "apt-get", "install", *names]),
        check_command=check_afterwards(case),
    )


def loader_path(case: Case) -> Iterator[Fix]:
    if folders := stranded_folders(case, case.result):
        owners = [
            one.stranded.package for one in absent_libraries(case.result) if one.stranded and one.stranded.package
        ]
        summary = f"Put the libraries of {listed(owners, 3)} on the loader's path, once they are installed."
        yield with_loader_path(Fix(kind="environment", summary=summary), case, case.plan, folders)


def stranded_folders(case: Case, result: Result) -> list[str]:
    """Return the folders in site-packages, if libraries that lie off the path there are a result's only fault."""
    absent = absent_libraries(result)
    faults = [finding for finding in result.findings if finding.blocks]
    if case.machine.platform.os != "linux" or any(f.code is not Code.MISSING_LIBRARY for f in faults):
        return []
    folders = list(dict.fromkeys(one.stranded.path.rpartition("/")[0] if one.stranded else "" for one in absent))
    # They come from a wheel's listing, and stand between double quotes.
    return folders if all(re.fullmatch(r"[\w.+/-]+", folder) for folder in folders) else []


def with_loader_path(fix: Fix, case: Case, plan: Plan, folders: list[str]) -> Fix:
    """Return a fix that also puts these folders on LD_LIBRARY_PATH. `plan` has its other changes."""
    fix = replace(fix, check_command=check_afterwards(case), checked=False)
    if case.is_in_image and (in_dockerfile := image_loader_path.with_env(fix, case, plan, folders)):
        return in_dockerfile
    python = f"{_RUNNERS.get(case.plan.tool, '')} python -c {shlex.quote(_SITE_PACKAGES)}".strip()
    path = ":".join(f"$site/{folder}" for folder in folders)
    export = f'site=$({python}) && export LD_LIBRARY_PATH="{path}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"'
    command = f"{fix.command} && {export}" if fix.command else export
    return replace(fix, summary=f"{fix.summary} {_NOT_CHECKED}", command=command)


def check_afterwards(case: Case) -> str | None:
    """Only a run on the machine itself sees what has changed there, and only if no option hides its libraries."""
    if case.request.machine or case.request.platform:
        return None
    return check.as_run(case) if case.is_in_image else check.as_run(case, gpu=(), cuda=None, driver=None, rocm=None)


def absent_libraries(result: Result) -> list[Absent]:
    """The libraries that the packages at fault cannot do without."""
    faults = (f for f in result.findings if f.needs_attention and isinstance(f.cause, MissingLibraries))
    packages = (result.install[name] for fault in faults for name in fault.packages if name in result.install)
    builds = (best_build(package, result.install, result.machine)[0] for package in packages)
    return not_found(outcome for build in builds for outcome in outcomes(build) if outcome.is_required)
