"""Reads a line of `uv pip`."""

import re
from functools import partial

from gpucheck.config.configuration import Configuration
from gpucheck.errors import InputError
from gpucheck.inputs import pep508
from gpucheck.inputs.commands import destinations, installing, option_table, reading
from gpucheck.inputs.commands.arguments import Arguments, parse, split_verb
from gpucheck.inputs.commands.call_viewpoint import CallViewpoint
from gpucheck.inputs.commands.named_packages import ALL_EXTRAS, NamedPackages
from gpucheck.inputs.commands.uv import line_settings, pip_compile
from gpucheck.inputs.commands.wheelhouse import Wheelhouses
from gpucheck.inputs.configured import configured
from gpucheck.inputs.declared import Declared
from gpucheck.inputs.shell.call import Call
from gpucheck.inputs.shell.session import Session
from gpucheck.model.requirements import UserRequirement
from gpucheck.text import clip

_READ = ("install", "sync", "uninstall", "compile")
_HARMLESS = ("freeze", "list", "ls", "show", "tree", "check", "debug", "help")
# `destinations` follows these, which a run without a command can only name.
_FOLLOWED = ("pip.python", "pip.system", "pip.target", "pip.prefix", "UV_PYTHON", *destinations.UV_SYSTEM_VARIABLES)


def read(call: Call, session: Session) -> None:
    general = option_table.load("uv_options", "uv")
    verb, call = reading.known_verb(split_verb(call, general)[1], general, session)
    if verb is None or verb in _HARMLESS:
        return
    if verb not in _READ:
        raise InputError(f"{call.line.location}: uv pip has no command {clip(verb, 60)}")
    table = option_table.load("uv_options", f"uv pip {verb}")
    arguments = parse(call, table)
    if arguments.has("help", "version", "show-settings"):
        return
    if verb == "compile":
        view = line_settings.viewpoint(arguments, call, session)
        pip_compile.read(arguments, _named(arguments, view, session), view, call, session)
    elif installing.is_followed(arguments, table, call, session):
        houses = Wheelhouses(arguments, line_settings.viewpoint(arguments, call, session), session)
        with reading.seen_from(line_settings.viewpoint(houses.arguments, call, session), call, session) as view:
            if not (arguments.words or arguments.has("requirements", "editable", "group")):
                installing.refuse_empty(table.command, call, session, call.environment or "")
            elif verb == "uninstall":
                _uninstall(arguments, view, call, session)
            else:
                _install(houses, view, call, session, is_sync=verb == "sync")


def _named(arguments: Arguments, view: CallViewpoint, session: Session) -> NamedPackages:
    extras = [ALL_EXTRAS] if arguments.switch("all-extras", "no-all-extras") else arguments.values("extra")
    request = session.context.request._replace(installer="uv", extra=tuple(extras))
    return NamedPackages(session.context._replace(request=request), view)


def _install(houses: Wheelhouses, view: CallViewpoint, call: Call, session: Session, *, is_sync: bool) -> None:
    arguments = houses.arguments
    named = _named(arguments, view, session)
    named.add_words(() if is_sync else arguments.words)
    named.add_editables(arguments.given("editable"))
    files = list(arguments.words) if is_sync else arguments.values_as_words("requirements")
    compiled = pip_compile.made_from(files[0], view, session) if len(files) == 1 else None
    named.add_files(() if compiled else files)
    named.add(compiled or Declared())
    named.add_groups(arguments.given("group"))
    named.add_limits(arguments.given("constraints"))
    named.add_limits(arguments.given("overrides"), as_overrides=True)
    named.add(installing.own_constraints(named.context))
    houses.add_to(named)
    upgraded = _listed(arguments, "upgrade-package")
    named.add(Declared(tool="uv pip", constraints=tuple(one for one in upgraded if one.requirement.specifier)))

    with_line = partial(_with_line, arguments=arguments, is_sync=is_sync, is_compiled=bool(compiled))
    declared, config = configured(named.declared, named.context, None, with_line=with_line)
    into = destinations.of_uv(arguments, view, call, session)
    if arguments.has("dry-run", "check"):
        into = destinations.of_dry_run(into.environment, call, session)
    if arguments.has("user"):
        into = installing.refused("user", "unsupported", into, call)
    has_project = any(re.search(r"\.toml$|setup\.(py|cfg)$", one.text) for one in files)
    if named.context.extras and not (has_project or named.gaps):
        into = installing.refused(arguments.given("extra", "all-extras")[0].name, "no project", into, call)
    action = reading.from_configured(declared, config, named.context, call, session, into.environment)
    afresh = frozenset(one.name for one in _listed(arguments, "reinstall-package"))
    action = reading.with_install(action, lambda step: step._replace(afresh=afresh))
    # An empty file empties the environment only if uv is told that this is meant.
    may_remove = bool(action.steps or arguments.switch("allow-empty-requirements", "no-allow-empty-requirements"))
    is_exact = is_sync or bool(arguments.switch("exact", "inexact"))
    houses.take_over(into.environment, call)
    action = action._replace(removes_rest=is_exact and may_remove, reinstalls=action.reinstalls and not houses.are_used)
    installing.record(action, named, into, call, session)


def _listed(arguments: Arguments, option: str) -> list[UserRequirement]:
    """Return the packages that an option names. `-P` can limit the version too."""
    given = (one for one in arguments.given(option) if one not in arguments.unknown)
    return [UserRequirement(pep508.parse(one.value, one.place), one.place) for one in given]


def _with_line(config: Configuration, arguments: Arguments, *, is_sync: bool, is_compiled: bool) -> Configuration:
    """Apply the options that have no equivalent among uv's settings. One of them replaces its variable."""
    constraints, overrides = config.constraints, config.overrides
    excludes = [one.value for one in arguments.given("excludes") if one not in arguments.unknown]
    return config._replace(
        sources=config.sources._replace(
            no_deps=(config.sources.no_deps or is_sync) and not is_compiled,
            upgraded=frozenset(one.name for one in _listed(arguments, "upgrade-package")),
        ),
        reinstalls=config.reinstalls or is_compiled,  # Its pins were chosen with no regard to what is installed.
        constraints=constraints._replace(files=()) if arguments.has("constraints") else constraints,
        overrides=overrides._replace(files=()) if arguments.has("overrides") else overrides,
        exclusions=tuple(excludes) or config.exclusions,
        unmodelled=tuple(name for name in config.unmodelled if name not in _FOLLOWED),
    )


def _uninstall(arguments: Arguments, view: CallViewpoint, call: Call, session: Session) -> None:
    if arguments.has("dry-run"):
        return
    named = _named(arguments, view, session)
    named.add_words(arguments.words)
    named.add_files(arguments.values_as_words("requirements"))
    installing.uninstall(named, destinations.of_uv(arguments, view, call, session), call, session, "uv pip")
