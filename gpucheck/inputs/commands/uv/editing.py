"""Reads the commands of uv that write a project: `uv init`, `uv add` and `uv remove`."""

import json
import re
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from gpucheck.config.uv.layers import index_table
from gpucheck.config.viewpoint import CannotSee
from gpucheck.inputs import pep508, requirement_line, requirements
from gpucheck.inputs.commands import project_files, tool_environments, tool_files
from gpucheck.inputs.commands.project_files import ProjectFile
from gpucheck.inputs.commands.uv import python_choice, syncing
from gpucheck.inputs.commands.uv.command import UvCommand
from gpucheck.inputs.declared import Declared, merged
from gpucheck.inputs.shell.files import Written
from gpucheck.model.location import Location
from gpucheck.model.requirements import UserRequirement
from gpucheck.parsing import Table, expecting


def init(command: UvCommand) -> None:
    given, session = command.given, command.session
    folder = command.view.absolute(given.words[0].text if given.words else command.project_folder)
    if given.has("script") or session.files.find(folder / "pyproject.toml"):
        return
    name = canonicalize_name(re.sub(r"[^\w.]+", "-", given.last("name") or folder.name).strip("-._") or "project")
    asked = ""
    with command.attempt():
        asked = python_choice.asked_for(command, folder)
    python = python_choice.version_of(asked) or tool_environments.version_of(command.call.environment or "", session)
    minor = re.match(r"3\.\d+", python or "")
    text = f'[project]\nname = "{name}"\nversion = "0.1.0"\ndependencies = []\n'
    text += f'requires-python = ">={minor[0]}"\n' if minor else ""
    session.files.place(folder / "pyproject.toml", Written(text, Location(str(folder / "pyproject.toml"), 1)))
    if python and not given.has("bare", "no-pin-python"):
        session.files.place(folder / ".python-version", Written(python, command.place))


def add(command: UvCommand) -> None:
    _edit(command, is_removal=False)


def remove(command: UvCommand) -> None:
    _edit(command, is_removal=True)


def _edit(command: UvCommand, *, is_removal: bool) -> None:
    if command.given.has("script"):
        return
    rest = None
    with command.attempt():
        rest = _written(command, is_removal=is_removal)
    if rest is not None and not (command.is_frozen or command.is_on("no-sync")):
        syncing.sync(command, command.context(), is_exact=is_removal, added=rest)


def _written(command: UvCommand, *, is_removal: bool) -> Declared:
    """Change the project, and return what else the command declares."""
    try:
        found = syncing.workspace(command)
    except CannotSee:
        return Declared()  # The sync says so, of the project's own environment.
    if command.unknown:
        return Declared()
    members = (one.file.folder for one in found.members() if one.name in command.scope.members)
    member = next((command.view.absolute(".", folder) for folder in members), found.own.folder)
    own = (project_files.at(member, command.view, command.session.files) or found.own).copy()
    with expecting(own.project.file.path, "pyproject.toml"):
        rest = _remove(command, own) if is_removal else _add(command, own)
    if not command.is_frozen:
        found.lock(command).remade(command.session.files, command.place)
    return rest


def _list_in(document: Table, command: UvCommand) -> list[object]:
    """Return the list of requirements that a command changes."""
    given, project = command.given, document.setdefault("project", {})
    table, key = project, "dependencies"
    if extra := given.last("optional"):
        table, key = project.setdefault("optional-dependencies", {}), extra
    elif group := given.last("group") or ("dev" if given.has("dev") else None):
        table, key = document.setdefault("dependency-groups", {}), group
    spelled = next((other for other in table if canonicalize_name(other) == canonicalize_name(key)), key)
    entries: list[object] = table.setdefault(spelled, [])
    return entries


def _remove(command: UvCommand, own: ProjectFile) -> Declared:
    entries = _list_in(own.project.document, command)
    names = [own.project.requirement(one).name if isinstance(one, str) else "" for one in entries]
    removed = {pep508.leading_name(word.text) for word in command.given.words}
    tool_files.check_names(command.call, "dependency", removed, names, tells_offered=False)
    entries[:] = [one for one, name in zip(entries, names, strict=True) if name not in removed]
    own.saved(command.session.files)
    return Declared()


def _add(command: UvCommand, own: ProjectFile) -> Declared:
    declared, document = merged(_named(command)), own.project.document
    entries, places, floors = _list_in(document, command), dict(own.places), set(own.floors)
    for asked in (_with_options(one, command) for one in declared.requirements):
        new = asked.requirement
        for entry in [one for one in entries if isinstance(one, str)]:
            old = own.project.requirement(entry)
            if old.name == asked.name and old.requirement.marker == new.marker:
                entries.remove(entry)
                new.extras |= old.requirement.extras
                new.specifier = new.specifier if new.specifier or new.url else old.requirement.specifier
        entries.append(str(new))
        places[str(new)] = asked.location or command.place
        floors.discard(asked.name)
        floors.update([] if new.specifier or new.url or command.given.has("raw") else [asked.name])
    appended = _add_indexes(command, own, [one.name for one in declared.requirements])
    own._replace(places=places, floors=frozenset(floors)).saved(command.session.files, appended)
    return declared._replace(requirements=(), index_options=(), tool=None)


def _named(command: UvCommand) -> Iterator[Declared]:
    context = command.context()
    yield from (requirement_line.read(word.text, context, word.place) for word in command.given.words)
    for one in command.given.given("requirements", "constraints"):
        file = context.open_named(one.value, one.place)
        yield requirements.read(file, context, as_constraints=one.name == "constraints")


def _with_options(asked: UserRequirement, command: UvCommand) -> UserRequirement:
    """Return a copy of a requirement, with the command's extras and marker."""
    own = pep508.parse(str(asked.requirement), asked.location)
    own.extras |= set(command.given.listed_names("extra"))
    marker = command.given.last("marker")
    limited = pep508.parse(f"any; {marker}", command.place).marker if marker else None
    return pep508.only_where(limited, asked._replace(requirement=own))


def _add_indexes(command: UvCommand, own: ProjectFile, names: list[str]) -> str:
    """uv keeps the line's indexes, and sends the packages to one that is alone and has a name. Return their TOML."""
    given = command.given.given("index", "default-index")
    indexes = [index_table(one.value) | ({"default": True} if one.name == "default-index" else {}) for one in given]
    if not indexes or command.given.has("raw"):
        return ""
    settings = own.project.document.setdefault("tool", {}).setdefault("uv", {})
    if len(indexes) == 1 and "name" in indexes[0]:
        settings.setdefault("sources", {}).update({name: {"index": indexes[0]["name"]} for name in names})
    is_inline = "index" in settings and "[[tool.uv.index]]" not in own.project.file.text
    fresh = [one for one in indexes if all(one["url"] != other.get("url") for other in settings.get("index", ()))]
    settings["index"] = [*fresh, *settings.get("index", ())]
    tables = ("".join(f"{key} = {json.dumps(value)}\n" for key, value in one.items()) for one in fresh)
    return "" if is_inline else "".join(f"\n[[tool.uv.index]]\n{table}" for table in tables)
