"""The gpucheck command that checks a fix, before anything is installed."""

from collections.abc import Sequence
from pathlib import Path

from gpucheck.config import installer
from gpucheck.data.packages import pypi_name
from gpucheck.fixes.case import Case
from gpucheck.fixes.change import Change, Proposal
from gpucheck.fixes.commands import conda, targets
from gpucheck.fixes.commands.shell import options, quoted
from gpucheck.inputs.shell import recognition
from gpucheck.machine.interpreter import active_prefix
from gpucheck.model.machine import Machine
from gpucheck.model.need import gpu_backends
from gpucheck.model.plan import FetchPython, LockSync
from gpucheck.model.request import Installer
from gpucheck.model.sources import Sources
from gpucheck.net.urls import shown
from gpucheck.text import dotted

_OF_THE_MACHINE = ("machine", "matrix", "python", "platform", "gpu", "cuda", "driver", "rocm", "image")
_OF_THE_RUN = ("metadata", "offline", "cache_dir", "no_cache", "require_gpu", "strict", "ignore")
_OF_THE_INSTALLER = ("installer", "no_deps", "upgrade", "ignore_installed", "no_build_isolation")
_OF_THE_INDEXES = ("index_url", "extra_index_url", "find_links", "no_index", "pre", "only_binary")


def own_options(case: Case, change: Change) -> list[str]:
    """Return what the user's files said, which gpucheck has to be told once it is given requirements in their place."""
    if change.specs:
        return ["--conda", *conda.channel_options(case)]
    tool = _installer(case, change)
    usual, sources = _without_files(case, tool), case.pip.sources
    vendor = targets.index_options(case, change)
    known = (usual.index_url, *usual.extra_index_urls, sources.index_url)
    others = dict.fromkeys(
        url for url in (*sources.extra_index_urls, *_pinned_indexes(case, change)) if url not in known
    )
    main = sources.index_url if sources.index_url != usual.index_url and "--index-url" not in vendor else None
    in_files = {
        "--index-url": main and shown(main),
        "--extra-index-url": list(map(shown, others)),
        "--find-links": [shown(url) for url in sources.find_links if url not in usual.find_links],
        "--no-index": sources.no_index and not usual.no_index and not vendor,
        "--pre": sources.pre.is_all and not usual.pre.is_all,
        "--only-binary": sources.only_binary.is_all and not usual.only_binary.is_all,
        "--constraint": [file for file in targets.constraint_files(case) if file not in case.request.constraint],
    }
    is_other = tool != (case.request.installer or "pip")
    # gpucheck cannot be told to uninstall, and would find the old package in the new one's way.
    afresh = {"--ignore-installed": bool(targets.to_uninstall(case, change))}
    return [*options(in_files), *vendor, *options({"--installer": is_other and tool} | afresh)]


def of_proposal(case: Case, proposal: Proposal, wanted: Sequence[str], own: Sequence[str]) -> str | None:
    """Return the command that checks a change. No command line can give pip's requirements beside conda's."""
    wheels = [package for package in case.result.packages if package.ecosystem == "pypi"]
    of_conda = (pypi_name(p.name) for p in case.result.packages if p.ecosystem == "conda" and gpu_backends(p.needs))
    if not wanted or (not proposal.change.specs and any(w.depends_on(name) for name in of_conda for w in wheels)):
        return None
    # Of a lock only what moves is named, which shows nothing without the package that it moves for.
    named = {edit.new.name for edit in proposal.change.edits if edit.new}
    at_fault = case.packages_of(case.faults) if case.plan.steps_of(LockSync) else ()
    staying = (
        p for p in at_fault if p in wheels and p.name not in named and proposal.versions.get(p.name) == p.version
    )
    return check_command(case, [*wanted, *(f"{p.name}=={p.version}" for p in staying)], own)


def check_command(case: Case, wanted: Sequence[str], own: Sequence[str], **changes: object) -> str | None:
    """Return a command with these targets and options, and the rest of the run's. `changes` replace some of those."""
    fields = [*_OF_THE_RUN, *_OF_THE_MACHINE]
    if "--conda" not in own:
        fields = [*_OF_THE_INDEXES, "constraint", *_OF_THE_INSTALLER, *fields]
    values = {field: getattr(case.request, field) for field in fields} | _implied(case, own) | changes
    if (baseline := case.request.baseline) and Path(baseline).is_file() and not baseline.startswith("/dev/"):
        values["baseline"] = baseline  # A fix is `checked` beside the findings that are known.
    if not all(isinstance(place, str) for place in case.request.machine) or "-" in case.request.machine:
        return None  # The machine is in no file that could be named.
    depth = {"--inspect": case.request.inspect != "auto" and case.request.inspect}
    spelled = {f"--{field.replace('_', '-')}": value for field, value in values.items()}
    return quoted(["gpucheck", *wanted, *own, *options(depth), *options(spelled)])


def as_run(case: Case, wanted: Sequence[str] = (), /, **changes: object) -> str | None:
    """Return the user's own command, with other targets if any are `wanted`, and some options replaced."""
    request = case.request
    chosen = ("requirement", "extra", "group", "no_default_groups", "environment", "installed", "conda", "channel")
    own = {field: getattr(request, field) for field in (*chosen, "override_channels", "build_arg", "target", "context")}
    as_typed = {field: getattr(request, field) for field in (*_OF_THE_INSTALLER, "python")}
    if "-" in (*request.targets, *request.requirement):
        return None
    # Unless a line is one argument, its installer would take the options after it for its own.
    return check_command(
        case, wanted or recognition.with_line_joined(request.targets), (), **(own | as_typed | changes)
    )


def describing(machine: Machine) -> dict[str, object]:
    """Return the options that describe a machine which is in no file, in place of the run's."""
    gpus = [gpu.arch or gpu.name for gpu in machine.gpus or ()]
    facts = {"platform": machine.platform.tag, "python": dotted(machine.python.version[:2]), "gpu": gpus}
    drivers = {"cuda": machine.cuda, "driver": machine.driver, "rocm": machine.rocm}
    return {"machine": None, "matrix": None, **facts, **drivers}


def _implied(case: Case, own: Sequence[str]) -> dict[str, object]:
    """What followed from the kind of file, such as a new environment with a Python of its own."""
    implied: dict[str, object] = {"machine": _machine_files(case)}
    if "--index-url" in own:
        implied |= {"index_url": None, "no_index": False}
    if "--conda" in own:
        return implied
    has_own_environment = any(step.lock.tool != "pip" for step in case.plan.steps_of(LockSync))
    if case.plan.starts_empty or has_own_environment:
        implied["ignore_installed"] = True
    if "--installer" in own:
        implied["installer"] = None
    pythons = {machine.python for machine in case.machines}
    brings_python = case.plan.steps_of(FetchPython) or case.plan.uses_conda
    if brings_python and len(pythons) == 1 and "python" not in case.result.cell:
        python = pythons.pop()
        implied["python"] = dotted(python.version[:2]) + ("t" if python.free_threaded else "")
    return implied


def _machine_files(case: Case) -> list[str]:
    """The files of a fleet's machines that the fix is for, if their names tell them apart."""
    places = [place for place in case.request.machine if isinstance(place, str)]
    if not places or "-" in places:
        return places
    from gpucheck.machine.places import names_by_file

    files = case.trials.machine_files.get(tuple(places), lambda: names_by_file(places, lambda _: case.machine.python))
    names = {machine.name for machine in case.machines}
    chosen = [file for file, in_file in files.items() if not names.isdisjoint(in_file)]
    return chosen if len(chosen) < len(files) else places


def _installer(case: Case, change: Change) -> Installer:
    """An index for single packages becomes one for all. Only pip then still takes the others from where they were."""
    has_pins = change.vendor_index or _pinned_indexes(case, change)
    return "uv" if case.plan.tool.startswith("uv") and not has_pins else "pip"


def _without_files(case: Case, tool: Installer) -> Sources:
    return installer.load(case.request._replace(installer=tool), installer.FromFiles(), active_prefix()).sources


def _pinned_indexes(case: Case, change: Change) -> list[str]:
    pins = [*case.pip.sources.pins, *(pin for one in case.pip.requirements for pin in one.pins)]
    moved = change.vendor_index.packages if change.vendor_index else ()
    return [pin.url for pin in pins if pin.name not in moved and pin.name in case.install]
