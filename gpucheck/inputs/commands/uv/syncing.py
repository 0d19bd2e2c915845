"""Reads `uv sync`, `uv lock` and `uv export`, and the sync that other commands of uv begin or end with."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from gpucheck.config.viewpoint import CannotSee
from gpucheck.inputs import pep508
from gpucheck.inputs.commands import exporting, project_files, reading, tool_files
from gpucheck.inputs.commands.project_files import LockFile, ProjectFile
from gpucheck.inputs.commands.uv import inline_scripts, python_choice
from gpucheck.inputs.commands.uv.command import UvCommand
from gpucheck.inputs.context import MissingFile, ReadContext
from gpucheck.inputs.declared import Declared, merged
from gpucheck.inputs.locks.uv import reader as uv_lock
from gpucheck.inputs.projects import uv_project, uv_sources, uv_workspace
from gpucheck.inputs.projects.project import Project
from gpucheck.inputs.projects.scope import Scope
from gpucheck.inputs.shell.call import unknown_value
from gpucheck.model.problems.base import Failure
from gpucheck.model.problems.staleness import StaleUvLock
from gpucheck.model.sequence import RunInstaller
from gpucheck.parsing import expecting, parse_toml


class Workspace(NamedTuple):
    """The project that a command finds, and the root of its workspace, which may be the same."""

    own: ProjectFile
    root: ProjectFile

    def lock(self, command: UvCommand) -> LockFile:
        return LockFile.at(self.root.folder / "uv.lock", command.view, command.session.files)

    def members(self) -> list[Project]:
        with expecting(self.root.project.file.path, "pyproject.toml"):
            return list(uv_sources.workspace(self.root.project))


def workspace(command: UvCommand) -> Workspace:
    """Raises MissingFile if there is no project, and CannotSee if it cannot be read."""
    view, files = command.view, command.session.files
    own = project_files.nearest(view, files, command.project_folder)
    if own is None:
        raise MissingFile(command.place, "pyproject.toml")
    path = uv_workspace.root_of(own.project.file.folder)
    return Workspace(own, (path and project_files.at(view.absolute(".", path.parent), view, files)) or own)


def read(command: UvCommand) -> None:
    if script := command.given.last("script"):
        inline_scripts.sync(command, script)
    else:
        sync(command, command.context(), is_exact=command.given.switch("exact", "inexact") is not False)


def sync(command: UvCommand, context: ReadContext, *, is_exact: bool, added: Declared | None = None) -> str | None:
    """Install a project, and return its environment. `added` is what `uv add` has just asked for."""
    key = found = None
    with command.attempt():
        with suppress(CannotSee):  # The environment is made all the same, and later commands may use it.
            found = workspace(command)
        key = _environment(command, found)
    if key is not None:
        with command.attempt(key):
            if command.unknown:
                raise CannotSee(unknown_value(command.unknown))
            _install(command, found or workspace(command), context, key, is_exact=is_exact, added=added)
    return key


def _environment(command: UvCommand, found: Workspace | None) -> str:
    start = command.view.absolute(command.project_folder)
    root = found.root.folder if found else start
    active = command.call.variables.get("VIRTUAL_ENV") if command.given.switch("active", "no-active") else None
    folder = command.view.absolute(str(root / (active or command.value("project-environment") or ".venv")))
    if command.given.has("dry-run", "check"):
        folder = PurePosixPath(f"the dry run at {command.place}")
    allowed = python_choice.allowed_by(found.own if found else None)
    return python_choice.environment(command, folder, python_choice.asked_for(command, start), allowed)


def _install(
    command: UvCommand, found: Workspace, context: ReadContext, key: str, *, is_exact: bool, added: Declared | None
) -> None:
    session, scope = command.session, command.scope
    declared, lock = _declared(command, found, context)
    asked = python_choice.asked_for(command, found.own.folder)
    is_settled = bool(asked) and not python_choice.ranges_of(asked, command.place) and asked != "3"
    may_change = session.pythons.kinds.get(key) == "virtual" and not is_settled and python_choice.may_fetch(command)
    refusal = next((one for one in declared.problems if isinstance(one, Failure)), None)
    declared = merged([declared, added or Declared(), Declared(pythons=python_choice.ranges_of(asked, command.place))])
    declared = declared._replace(
        brings_python=may_change,
        python_pin=None,
        problems=tuple(one for one in declared.problems if one is not refusal),
    )
    action = reading.as_action(declared, context, command.call, session, key)
    if not declared.locks:
        action = lock.kept_by(action, found.own.floors, is_upgrade=command.given.has("upgrade", "upgrade-package"))
        if left_out := scope.without_packages:
            action = _without(action, left_out)
            reading.not_checked(command.call, session, (f"what {name} requires" for name in sorted(left_out)))
    session.actions.append(action._replace(removes_rest=is_exact, refusal=refusal))


def _without(action: RunInstaller, names: frozenset[str]) -> RunInstaller:
    return reading.with_install(
        action, lambda step: step._replace(sources=step.sources._replace(excluded=step.sources.excluded | names))
    )


def _declared(command: UvCommand, found: Workspace, context: ReadContext) -> tuple[Declared, LockFile]:
    """Return what is installed: from the lock file if uv takes that as it is, else from the project."""
    lock, scope, project = found.lock(command), command.scope, found.own.project
    if lock.file is None and (command.is_frozen or command.is_locked):
        raise tool_files.missing("uv.lock", command.call, command.session)
    _check_members(command, found, lock)
    upgrades = command.given.has("upgrade", "upgrade-package") and not (command.is_frozen or command.is_locked)
    if lock.file and not (lock.is_remade or upgrades):
        in_member = found.own != found.root and not (scope.members or scope.all_members)
        own = scope._replace(members=(project.name,)) if in_member else scope
        declared = uv_lock.read(lock.file, parse_toml(lock.file.text, lock.file.path), context, own)
        is_stale = any(isinstance(one, StaleUvLock) and not one.is_frozen for one in declared.problems)
        # Without a network, the lock that is out of date is still the best account.
        if not is_stale or context.request.offline:
            _check_parts(command, context, declared.extras, declared.groups, _chosen(found, scope))
            return declared, lock
    with expecting(project.file.path, "pyproject.toml"):
        _check_parts(command, context, (), (), _chosen(found, scope))
    return found.own.declared(lambda own: uv_project.read(own, context, scope)), _locked_again(command, lock)


def _chosen(found: Workspace, scope: Scope) -> list[Project]:
    return uv_project.installed_projects(found.own.project, found.root.project, scope)


def _check_members(command: UvCommand, found: Workspace, lock: LockFile) -> None:
    """Under `--frozen`, a member need only be in the lock file."""
    names = [member.name for member in found.members()] if command.scope.members else []
    in_lock = lock.file.text if lock.file and command.is_frozen else ""
    tool_files.check_names(
        command.call, "member", (name for name in command.scope.members if f'name = "{name}"' not in in_lock), names
    )


def _check_parts(
    command: UvCommand, context: ReadContext, extras: Iterable[str], groups: Iterable[str], projects: list[Project]
) -> None:
    tool_files.check_names(
        command.call, "extra", context.extras, [*extras, *(name for one in projects for name in one.extras)]
    )
    named = context.groups - {"dev"} | set(command.given.listed_names("group", "only-group", "no-group"))
    tool_files.check_names(command.call, "group", named, [*groups, *(name for one in projects for name in one.groups)])


def _locked_again(command: UvCommand, lock: LockFile) -> LockFile:
    names = [pep508.leading_name(text) for text in command.given.values("upgrade-package")]
    released = None if command.given.has("upgrade") else names
    return lock.remade(command.session.files, command.place, released)


def lock(command: UvCommand) -> None:
    """A lock that is up to date stays. Whether a new one can be made shows when it is installed."""
    if not (command.given.has("dry-run", "script") or command.is_frozen):
        with command.attempt(), suppress(CannotSee):
            declared, _ = _declared(command, workspace(command), command.context())
            _refuse_stale(declared)


def export(command: UvCommand) -> None:
    given, call, session = command.given, command.call, command.session
    output = command.view.absolute(place) if (place := given.last("output-file")) else None
    exporting.hide(output, call, session)
    kind = given.last("format") or (output.name if output and output.suffix in (".toml", ".json") else "requirements")
    if kind.startswith("requirements") and not (given.has("script") or command.unknown):
        with command.attempt(), suppress(CannotSee):
            declared, _ = _declared(command, workspace(command), command.context())
            _refuse_stale(declared)
            hashes = given.switch("hashes", "no-hashes") is not False
            exporting.write(declared, output, call, session, hashes=hashes, indexes=given.has("emit-index-url"))


def _refuse_stale(declared: Declared) -> None:
    for problem in declared.problems:
        if isinstance(problem, Failure):
            raise tool_files.Refused(problem)
