"""Reads every target and file of a run, and the installer's configuration, into one plan."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from gpucheck.errors import InputError
from gpucheck.inputs import detect_format, requirement_line, requirements, sequences, target_kinds
from gpucheck.inputs.configured import configured
from gpucheck.inputs.context import InputFile, ReadContext
from gpucheck.inputs.declared import Declared, merged
from gpucheck.inputs.planning import as_plan
from gpucheck.inputs.shell import recognition
from gpucheck.model.line import PASTED
from gpucheck.model.plan import Plan
from gpucheck.model.request import Request
from gpucheck.model.requirements import CondaRequirement
from gpucheck.net.settings import HttpSettings
from gpucheck.net.urls import file_name, is_remote, to_path, to_url
from gpucheck.pypi import saved as saved_metadata
from gpucheck.pypi.saved import Saved
from gpucheck.text import clip, listed


class Inputs(NamedTuple):
    """Everything that the user's targets, files and configuration say."""

    plan: Plan
    saved: Saved
    http: HttpSettings


class NoSuchChoice(InputError):
    """The files lack an extra, group or environment that an option names. They have those in `others`."""

    def __init__(self, message: str, option: str, others: frozenset[str]) -> None:
        super().__init__(message)
        self.option = option
        self.others = tuple(sorted(others))


class _Targets(NamedTuple):
    """The targets of a run, by kind."""

    packages: list[str]  # requirements, conda specs and package files
    files: list[InputFile]
    metadata: list[str]  # the paths of saved index pages


def read(
    request: Request,
    prefix: Path | None,
    fetch: Callable[[str], bytes],
    edited: Mapping[str, str] = MappingProxyType({}),
) -> Inputs:
    """Read all inputs. `prefix` is the target environment, which may have a pip configuration of its own.

    `edited` has texts that stand in for files, by their paths; pasted text has the path `PASTED`.
    """
    context = ReadContext(request, fetch, prefix=prefix, edited=edited)
    targets = _by_kind(context)
    saved = saved_metadata.load(targets.metadata)
    if sequence := sequences.only_sequence(targets.files, targets.packages, request):
        from gpucheck.inputs.shell import entry

        plan, http = entry.read(*sequence, context)
        return Inputs(plan, saved, http)
    declared = merged(_read_targets(targets, saved, context))
    _check_options(declared, context)
    _check_something_is_named(declared, request)
    if request.image:
        from gpucheck.inputs.shell import in_image

        plan, http = in_image.read(declared, context)
        return Inputs(plan, saved, http)
    declared, config = configured(declared, context, prefix)
    request = request._replace(
        upgrade=request.upgrade or config.upgrades, ignore_installed=request.ignore_installed or config.reinstalls
    )
    return Inputs(as_plan(declared, request, config.sources), saved, config.http)


def _by_kind(context: ReadContext) -> _Targets:
    targets = _Targets([], [], list(context.request.metadata))
    for target in map(str.strip, recognition.with_line_joined(context.request.targets)):
        if not target:
            raise InputError("a target is empty")
        if target_kinds.is_error_message(target):
            raise InputError(
                f"{clip(target, 60)!r} is no package, file or install line. If it is an error message, run "
                "`gpucheck --installed` in that environment, or put `gpucheck` before the install line that failed"
            )
        if target_kinds.is_shell_text(target):
            targets.files.append(InputFile(PASTED, context.edited.get(PASTED, target)))
        elif (path := target_kinds.text_file(target)) is None:
            targets.packages.append(target)
        elif _is_saved_metadata(file := context.open(path)):
            targets.metadata.append(path)
        else:
            targets.files.append(file)
    targets.files.extend(map(context.open, context.request.requirement))
    return targets


def _is_saved_metadata(file: InputFile) -> bool:
    if file.path == "-" or is_remote(file.path) or file.path.lower().endswith((".lock", ".toml", ".yml", ".yaml")):
        return False
    if sequences.kind_of(file):
        return False
    is_pipfile_lock = re.search(r'"_meta"\s*:', file.text[:2000])
    return not is_pipfile_lock and saved_metadata.is_metadata(file.text)


def _read_targets(targets: _Targets, saved: Saved, context: ReadContext) -> Iterator[Declared]:
    request, packages = context.request, targets.packages
    if request.installer == "uv":
        yield Declared(tool="uv pip")
    yield (in_files := merged(detect_format.read(file, context) for file in targets.files))
    if saved and not (packages or in_files.names_packages or request.installed):
        packages = [_only_project(saved, targets.metadata[0])]
        yield Declared(ignores_installed=True)  # The question is about the file.
    is_conda = _are_conda_specs(packages, saved, request)
    yield from (_read_package(target, context, is_conda=is_conda) for target in packages)
    if sum(bool(requirement_line.ARCHIVE.search(target)) for target in packages) > 1:
        from gpucheck.inputs import release_folder

        yield from release_folder.beside_each_other(packages)
    yield from (requirements.read(context.open(path), context, as_constraints=True) for path in request.constraint)


def _are_conda_specs(packages: list[str], saved: Saved, request: Request) -> bool:
    has_only_repodata = bool(saved.repodata) and not saved.projects
    return request.conda or bool(request.channel) or has_only_repodata or any(map(target_kinds.has_channel, packages))


def _only_project(saved: Saved, path: str) -> str:
    names = set(saved.projects)
    if saved.repodata:
        from gpucheck.model.conda_record import records_in

        names |= {record["name"] for file, document in saved.repodata for record in records_in(document, file)}
    if len(names) != 1:
        raise InputError(f"{path}: it holds {listed(sorted(names), 3) or 'no package'}; name the package to check")
    return names.pop()


def _read_package(target: str, context: ReadContext, *, is_conda: bool) -> Declared:
    if target_kinds.is_release(target):
        from gpucheck.inputs import release_folder

        return release_folder.read(target)
    if target_kinds.is_conda_file(target, expects_conda=is_conda):
        if not is_remote(target) and not to_path(to_url(target)).is_file():
            raise InputError(f"{target}: No such file or directory")
        return Declared(conda_specs=(CondaRequirement(to_url(target)),), tool="conda")
    if is_conda and not requirement_line.ARCHIVE.search(file_name(target)):
        return Declared(conda_specs=(CondaRequirement(target),), tool="conda")
    declared = requirement_line.read(target, context, None)
    if not target_kinds.is_also_project_folder(target):
        return declared
    from gpucheck.model.problems.inputs import TakenAsName

    return merged([declared, Declared(problems=(TakenAsName(target=target),))])


def _check_options(declared: Declared, context: ReadContext) -> None:
    request = context.request
    for url in (request.index_url or "", *request.extra_index_url, *request.find_links):
        requirement_line.check_url(url, None)
    _check_choice("extra", context.extras, declared.extras, hint="; for a package's extras, write name[extra]")
    _check_choice("group", context.groups, declared.groups)
    _check_choice("environment", context.environments, declared.environments)


def _check_choice(option: str, chosen: frozenset[str], offered: tuple[str, ...], hint: str = "") -> None:
    if unknown := chosen.difference(offered):
        known = f"the files have {listed(sorted(offered), 20)}" if offered else f"no project or lock file has any{hint}"
        raise NoSuchChoice(f"--{option} {listed(sorted(unknown))}: no such {option}; {known}", option, chosen - unknown)


def _check_something_is_named(declared: Declared, request: Request) -> None:
    """Refuse a run that names no package, or none to which its options apply."""
    if declared.empty_files and not (declared.names_packages or declared.problems or request.installed):
        raise InputError(f"{declared.empty_files[0]}: it names no package, so there is nothing to check")
    if request.constraint and not declared.requirements:
        raise InputError("--constraint limits pip requirements; it does not apply to lock files or conda specs")
    if request.installed and (declared.locks or declared.conda_specs):
        raise InputError(
            "--installed checks an environment as it is; it takes package names, and no lock file or conda spec"
        )
