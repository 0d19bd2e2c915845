"""Reads the commands of conda and mamba that change an environment."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from gpucheck.config.viewpoint import CannotSee
from gpucheck.inputs import detect_format, target_kinds
from gpucheck.inputs.commands import destinations, reading, tool_environments, tool_files
from gpucheck.inputs.commands.arguments import Arguments, Word
from gpucheck.inputs.commands.call_viewpoint import CallViewpoint
from gpucheck.inputs.commands.conda import line_settings, prefixes
from gpucheck.inputs.declared import Declared, merged
from gpucheck.inputs.shell.call import Call, UnknownWord, unknown_value
from gpucheck.inputs.shell.files import Written
from gpucheck.inputs.shell.session import Session
from gpucheck.model.conda_command import CondaCommand
from gpucheck.model.conda_config import CondaConfig
from gpucheck.model.conda_record import dependency
from gpucheck.model.plan import CondaSolve
from gpucheck.model.requirements import CondaRequirement
from gpucheck.model.sequence import CopyEnvironment, NewEnvironment, RunInstaller, Unfollowed
from gpucheck.model.sources import Sources
from gpucheck.parsing import parse_yaml
from gpucheck.text import numbers

_THIS_STAGE = "this stage"  # No stage has a space in its name.
_NO_DEFAULTS = "the address of the channel defaults is not known"

# These bring a Python and its installers, so they decide nothing but its version.
_BASICS = ("python", "pip", "setuptools", "wheel", "conda", "mamba", "conda-libmamba-solver", "uv")


def install(verb: str, given: Arguments, call: Call, session: Session) -> None:
    """Read `install`, `update`, `create`, `env create` or `env update`."""
    files, given = _files(verb, given, call)
    key, brings_python = _environment(verb, given, files, call, session)
    call = call._replace(environment=key)
    if files or given.words:
        prefixes.add_python(key, None, session)
    view = line_settings.view_of(given, call, session)
    with tool_files.attempt(view, call, session):
        if unknown := [one.value for one in given.unknown if one.name not in ("name", "prefix")]:
            raise CannotSee(unknown_value(unknown[0]))
        command = line_settings.command_of("update" if verb == "update" else "install", given, call, session)
        declared = _declared(given, files, view, session)._replace(brings_python=brings_python)
        _solve(declared, replace(command, from_file=bool(files)), call, session, key)
        if words := [word.text for word in given.words if isinstance(word.text, UnknownWord)]:
            raise CannotSee(unknown_value(words[0]))


def _files(verb: str, given: Arguments, call: Call) -> tuple[list[Word], Arguments]:
    """Return the files that a command reads, and its arguments without the words that name them."""
    files = given.values_as_words("file")
    if verb.startswith("env") and call.program == "conda":  # Its words are further files.
        files, given = [*files, *given.words], given._replace(words=())
    if verb.startswith("env") and call.program != "micromamba" and not (files or given.words):
        files = [Word("environment.yml", call.line.location)]
    return files, given


def _environment(verb: str, given: Arguments, files: list[Word], call: Call, session: Session) -> tuple[str, bool]:
    """Return the environment that a command changes, made if need be, and whether the command brings its Python."""
    place = prefixes.target(given, call, session, _name_in(files, call, session))
    creates, is_dry = verb.endswith("create"), given.has("dry-run", "download-only")
    if is_dry and creates:
        place = PurePosixPath(f"the dry run at {call.line.location}")
    if place and (creates or (verb == "env update" and not prefixes.is_there(place, session))):
        _create(place, given, call, session)
    key = prefixes.existing(place, call, session)
    brings_python = not prefixes.has_python(key, session) or (creates and place is None)
    if is_dry and not creates:
        key = destinations.of_dry_run(key, call, session).environment
    return key, brings_python


def remove(given: Arguments, call: Call, session: Session, *, is_whole: bool) -> None:
    if given.has("dry-run"):
        return
    place = prefixes.target(given, call, session)
    if is_whole or given.has("all"):
        if place:
            prefixes.create(place, call, session)
        return
    key = prefixes.existing(place, call, session)
    if any(isinstance(word.text, UnknownWord) for word in given.words):
        session.actions.append(Unfollowed(call.line, "what it removes is not known", key))
    else:
        command = CondaCommand(verb="remove", config=CondaConfig(), no_deps=given.has("force-remove"))
        step = CondaSolve(tuple(CondaRequirement(*word) for word in given.words), command=command)
        session.actions.append(RunInstaller(call.line, key, (step,), Sources(), "conda"))


def _create(place: PurePosixPath, given: Arguments, call: Call, session: Session) -> None:
    prefixes.create(place, call, session)
    if source := given.last("clone"):
        original = prefixes.existing(prefixes.folder(source, call, session, given), call, session)
        session.actions.append(CopyEnvironment(call.line, _THIS_STAGE, original, str(place)))
        prefixes.add_python(str(place), session.pythons.versions.get(original), session)


def _solve(declared: Declared, command: CondaCommand, call: Call, session: Session, key: str) -> None:
    specs = [one.spec for one in declared.conda_specs]
    before = tool_environments.version_of(key, session)
    if python := _python_in(specs):
        prefixes.add_python(key, python, session)
    if not command.from_file and _has_only_defaults(declared, command.config, session):
        is_other = python is not None and numbers(python)[:2] != numbers(before or "")
        if is_other or declared.brings_python:
            session.actions.append(NewEnvironment(call.line, key, python=python, is_empty=False))
        _pass_over(specs, call, session)
        return
    action = reading.as_action(declared, session.context, call, session, key)
    steps = tuple(step._replace(command=command) if isinstance(step, CondaSolve) else step for step in action.steps)
    if command.updates_all and not specs:
        steps = (CondaSolve((), declared.channels, declared.no_default_channels, command=command),)
    if declared.names_packages or command.updates_all:
        session.actions.append(action._replace(steps=steps))


def _has_only_defaults(declared: Declared, config: CondaConfig, session: Session) -> bool:
    """Whether the one channel is `defaults`, and its address is not known."""
    names = {*session.context.request.channel, *declared.channels}
    names |= set() if declared.no_default_channels else set(config.channels)
    names_own = any("::" in one.spec or "://" in one.spec for one in declared.conda_specs)
    has_address = config.groups.get("defaults") or session.context.request.metadata
    return names == {"defaults"} and not (names_own or has_address)


def _pass_over(specs: list[str], call: Call, session: Session) -> None:
    """Record a command that cannot be solved. One that only brings Python or pip leaves later installs certain."""
    if all(_name(spec) in _BASICS for spec in specs):
        session.actions.append(Unfollowed(call.line, f"{_NO_DEFAULTS}. It brings only a Python or installers"))
    else:
        reading.unfollowed(call, session, f"{_NO_DEFAULTS}; set default_channels in .condarc")


def _name(spec: str) -> str:
    return dependency(spec).name if re.match(r"\w", spec) else spec


def _python_in(specs: list[str]) -> str | None:
    pins = (re.match(r"(?:\S*::)?python(?: |=|==|~=) *([23]\.\d\d?(\.\d\d?)?)(?!\d)", spec) for spec in specs)
    return next((found[1] for found in pins if found), None)


def _name_in(files: list[Word], call: Call, session: Session) -> str | None:
    """Return the name of the environment, or else its folder, from an environment file."""
    for file in (session.files.text(tool_files.path(word.text, call, session)) for word in files):
        if isinstance(file, Written) and re.search(r"(?m)^dependencies *:", file.text):
            match parse_yaml(file.text, file.location.file):
                case {"name": str(name)} | {"prefix": str(name)} if name not in ("", "null"):
                    return name
    return None


def _declared(given: Arguments, files: list[Word], view: CallViewpoint, session: Session) -> Declared:
    def spec(text: str) -> str:
        return view.url(text) if target_kinds.is_conda_file(text, expects_conda=True) else text

    def channel(name: str) -> str:
        return view.url(name) if name.startswith((".", "~", "/", "file:")) else name

    words = (word for word in given.words if word.text and not isinstance(word.text, UnknownWord))
    own = Declared(
        conda_specs=tuple(CondaRequirement(spec(word.text), word.place) for word in words),
        channels=tuple(given.values("channel")),
        no_default_channels=given.has("override-channels"),
        tool="conda",
    )
    declared = merged([own, *_of_files(files, session)])
    return declared._replace(channels=tuple(map(channel, declared.channels)))


def _of_files(files: list[Word], session: Session) -> Iterator[Declared]:
    context = session.context._replace(request=session.context.request._replace(conda=True))
    return (detect_format.read(context.open_named(*word), context) for word in files)
