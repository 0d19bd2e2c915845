"""The fixes for a source build under pip or `uv pip`: a torch that is there beforehand, or the switch for the GPU."""

from collections.abc import Iterator
from dataclasses import replace

from packaging.requirements import Requirement

from gpucheck.data import builds as tables
from gpucheck.data.packages import pytorch_index
from gpucheck.fixes.build_trials import NOT_RUN, build_tools, has_trouble_with_torch, is_about_torch, topic, would_build
from gpucheck.fixes.case import Case
from gpucheck.fixes.change import Change, Proposal
from gpucheck.fixes.commands import check, pip, worded
from gpucheck.fixes.commands.shell import Steps, Words, quoted
from gpucheck.fixes.companions import with_versions
from gpucheck.fixes.trials import source_builds
from gpucheck.model.build_settings import PackageBuild
from gpucheck.model.cause import Topic
from gpucheck.model.finding import Code
from gpucheck.model.plan import PipInstall, Plan
from gpucheck.model.report import Fix
from gpucheck.model.requirements import UserRequirement
from gpucheck.text import listed
from gpucheck.values import Release

_MAX_SERIES = 14  # of torch


def beside_torch(case: Case) -> Iterator[Fix]:
    if case.spans_commands and case.line and has_trouble_with_torch(case.result):
        from gpucheck.fixes.scripts import line_builds

        yield from line_builds.without_isolation(case, case.line, _torches(case))
    if not _is_plain_install(case) or not has_trouble_with_torch(case.result):
        return
    doubtful = None
    for specifier in _torches(case):
        trial = case.trials.by_metadata(_in_two_steps(case, specifier), case.machine).result
        faults = [one for one in trial.findings if one.code is Code.BUILD_TOOLCHAIN and one.blocks]
        if not all(map(is_about_torch, faults)):
            break  # No other torch would mend that.
        if would_build(case, trial) and "torch" in trial.install:
            version = trial.install["torch"].version
            if has_trouble_with_torch(trial):
                doubtful = doubtful or version
            elif fix := _with_torch(case, version):
                yield fix
                return
    if doubtful and (fix := _with_torch(case, doubtful)):
        yield fix


def with_gpu_switch(case: Case) -> Iterator[Fix]:
    left_out = [one for one in case.result.findings if one.needs_attention and topic(one) is Topic.GPU_LEFT_OUT]
    if not left_out or not (_is_plain_install(case) or case.spans_commands) or case.machine.platform.os == "windows":
        return  # Windows' shells have no such way to set a variable.
    from gpucheck.rules.builds.gpu_switch import switch_in

    switch = switch_in(left_out[0].message)
    if switch is None:
        return
    if case.spans_commands and case.line:
        from gpucheck.fixes.scripts import line_builds

        yield from line_builds.with_variable(case, case.line, left_out[0].package or "", switch)
        return
    builds = case.pip.sources.builds
    builds = builds._replace(additions=(PackageBuild(variables=(switch,)), *builds.additions))
    step = case.pip._replace(sources=case.pip.sources._replace(builds=builds))
    trial = case.trials.afresh(case.plan._replace(steps=(step,)), case.machine).result
    if not would_build(case, trial):
        return
    setting, (*before, install) = quoted(["=".join(switch)]), pip.steps(case, Change()).commands
    # The installer would take a wheel that it has built before without the switch.
    afresh = "--no-cache" if case.plan.tool == "uv pip" else "--no-cache-dir"
    as_run = check.as_run(case) if not case.request.machine else None
    yield Fix(
        kind="build",
        summary=f"Build {left_out[0].package} with {setting}. {NOT_RUN}",
        requirements=worded(case, Proposal("build", "", Change())).requirements,
        command=Steps(commands=[*before, ["=".join(switch), *install, afresh]]).line,
        check_command=as_run and f"{setting} {as_run}",
    )


def _is_plain_install(case: Case) -> bool:
    plan = case.plan
    return plan.tool in ("pip", "uv pip") and not (plan.script or plan.sequence) and plan.steps == (case.pip,)


def _torches(case: Case) -> list[str]:
    """The user's own torch; then those for which the build downloads a wheel, and saves hours; then the newest."""
    own, on_disk = case.install.get("torch"), None if case.is_in_image else case.evaluator.context.site_packages
    is_chosen = bool(own and own.requested) or bool(on_disk and on_disk.candidate("torch"))
    series = sorted(map(Release.parse, pytorch_index()["builds"]), reverse=True)[:_MAX_SERIES]
    rows = (tables.prebuilt(name, case.install[name].version) for name in source_builds(case.result))
    ranges = [tuple(map(Release.parse, ends)) for row in rows if row for ends in row["torch"].values()]
    prebuilt = [f"=={one}.*" for one in series if any(first <= one <= last for first, last in ranges)]
    usual = f"=={own.version}" if own else ""
    return list(dict.fromkeys([*([usual] if is_chosen else []), *prebuilt, usual, *(f"=={one}.*" for one in series)]))


def _in_two_steps(case: Case, specifier: str) -> Plan:
    first = case.pip._replace(
        requirements=(UserRequirement(Requirement(f"torch{specifier}")),), folders=(), require_hashes=False
    )
    (second,) = case.plan_with(with_versions(case, {"torch": specifier})).steps_of(PipInstall)
    sources = case.pip.sources._replace(builds=case.pip.sources.builds._replace(none_isolated=True))
    return case.plan._replace(steps=(first, second._replace(sources=sources)))


def _with_torch(case: Case, version: str) -> Fix | None:
    trial = case.trials.afresh(_in_two_steps(case, f"=={version}"), case.machine)
    if not would_build(case, trial.result):
        return None
    change = case.change_to(with_versions(case, {"torch": f"=={version}"}))
    fix = worded(case, Proposal("build", "", change, NOT_RUN))
    steps = pip.steps(case, change)
    *before, install = steps.commands
    flag: Words = [] if "--no-build-isolation" in install else ["--no-build-isolation"]
    first = pip.installing_first(case, [f"torch=={version}", *build_tools(trial)])
    # On this host a check sees the torch that is installed, and so has to wait for the first command.
    can_check = case.evaluator.context.site_packages is None or trial.result.install["torch"].installed
    names = listed(source_builds(trial.result), 3)
    return replace(
        fix,
        summary=f"Install torch {version} first, then build {names} against it, without isolation. {NOT_RUN}",
        options=(*fix.options, *flag),
        command=steps._replace(commands=[*before, first, [*install, *flag]]).line,
        check_command=" ".join([fix.check_command, *flag]) if fix.check_command and can_check else None,
    )
