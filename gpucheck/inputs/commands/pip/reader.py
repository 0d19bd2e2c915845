"""Reads a line of pip."""

import difflib
from functools import partial

from gpucheck.errors import InputError
from gpucheck.inputs.commands import destinations, installing, option_table, pip_programs, reading, wheelhouse
from gpucheck.inputs.commands.arguments import Arguments, parse, split_command
from gpucheck.inputs.commands.call_viewpoint import CallViewpoint
from gpucheck.inputs.commands.installing import Destination
from gpucheck.inputs.commands.named_packages import NamedPackages
from gpucheck.inputs.commands.pip import config as pip_config
from gpucheck.inputs.commands.pip import line_settings
from gpucheck.inputs.configured import configured
from gpucheck.inputs.declared import Declared
from gpucheck.inputs.shell.call import Call
from gpucheck.inputs.shell.session import Session
from gpucheck.model.problems.refusals import Cause
from gpucheck.model.sequence import RunInstaller
from gpucheck.text import clip

_READ = ("install", "uninstall", "wheel", "download", "config")
_HARMLESS = (
    *("freeze", "inspect", "list", "show", "check", "search", "cache", "index", "hash", "completion", "debug", "help"),
    "lock",
)
_NAMING = ("requirement", "editable", "group", "requirements-from-script")


def read(call: Call, session: Session) -> None:
    general = option_table.load("pip_options", "pip")
    leading, _ = split_command(call, general)
    verb, call = reading.known_verb(call, general, session)
    if verb is None or verb in _HARMLESS:
        return
    if verb not in _READ:
        hint = "".join(f"; is {near} meant?" for near in difflib.get_close_matches(verb, _READ, 1))
        raise InputError(f"{call.line.location}: pip has no command {clip(verb, 60)}{hint}")
    _read_verb(verb, leading, call, session)


def _read_verb(verb: str, leading: Arguments, call: Call, session: Session) -> None:
    """`leading` are the options before the verb, which the call has too."""
    table = option_table.load("pip_options", f"pip {verb}")
    arguments = parse(call, table)
    if arguments.has("help", "version"):
        return
    line_settings.check(arguments)
    with reading.seen_from(line_settings.viewpoint(arguments, call, session), call, session) as view:
        if verb == "config":
            pip_config.read(arguments, view, call, session)
            return
        refusal = line_settings.refusal(arguments, leading, call.variables)
        if arguments.has("break-system-packages") and pip_programs.predates_pep_668(call.environment or "", session):
            refusal = "break-system-packages", "too old"
        arguments = line_settings.with_defaults(arguments, table, call, session)
        if not installing.is_followed(arguments, table, call, session):
            return
        command = _Command(arguments, view, call, session)
        if not (arguments.words or arguments.has(*_NAMING, "find-links")):
            installing.refuse_empty(table.command, call, session, command.python)
        elif verb == "install":
            command.install(refusal)
        elif verb == "uninstall":
            command.uninstall()
        else:
            command.collect(verb)


class _Command:
    """One line that names packages."""

    def __init__(self, arguments: Arguments, view: CallViewpoint, call: Call, session: Session) -> None:
        self.python = destinations.python_of_pip(arguments, view, call, session)
        self._houses = wheelhouse.Wheelhouses(arguments, view, session)
        self._arguments = arguments = self._houses.arguments
        self._view, self._call, self._session = view, call, session
        request = session.context.request
        request = request._replace(installer="pip", extra=(), upgrade=request.upgrade or arguments.has("upgrade"))
        self._named = NamedPackages(session.context._replace(request=request), view)

    def install(self, refusal: tuple[str, Cause] | None) -> None:
        arguments, call, session = self._arguments, self._call, self._session
        self._read_named()
        if arguments.has("dry-run"):
            into = destinations.of_dry_run(self.python, call, session)
        else:
            into = destinations.of_pip(arguments, self.python, self._view, call, session)
        if refusal and not self._named.gaps:
            into = installing.refused(*refusal, into, call)
        action = self._action("install", into.environment)
        self._houses.take_over(into.environment, call)
        installing.record(action, self._named, into, call, session)

    def uninstall(self) -> None:
        self._named.add_words(self._arguments.words)
        self._named.add_files(self._arguments.values_as_words("requirement"))
        into = destinations.of_pip(self._arguments, self.python, self._view, self._call, self._session)
        asks = not self._arguments.has("yes")
        installing.uninstall(self._named, into, self._call, self._session, "pip", asks=asks)

    def collect(self, verb: str) -> None:
        """`pip wheel` and `pip download` put the files of an install into a folder."""
        call, session = self._call, self._session
        self._read_named()
        folder = self._view.absolute(self._arguments.last("wheel-dir", "dest") or ".")
        # A build without isolation takes its tools, and its torch, from pip's own environment.
        sees_base = self._arguments.has("no-build-isolation")
        environment = destinations.detached(f"the wheels in {folder}", self.python, call, session, sees_base=sees_base)
        action = self._action(verb, environment)
        installing.record(action, self._named, Destination(environment), call, session)
        wheelhouse.fill(folder, environment, self._named, call, session)

    def _read_named(self) -> None:
        named, arguments = self._named, self._arguments
        named.add_limits(arguments.given("constraint"))
        named.add_words(arguments.words)
        named.add_groups(arguments.given("group"))
        named.add_scripts(arguments.given("requirements-from-script"))
        named.add_editables(arguments.given("editable"))
        named.add_files(arguments.values_as_words("requirement"))
        named.add(installing.own_constraints(named.context))
        self._houses.add_to(named)
        if arguments.has("no-require-hashes"):
            named.add(Declared(require_hashes=False))

    def _action(self, verb: str, environment: str) -> RunInstaller:
        arguments, context = self._arguments, self._named.context
        declared = self._named.declared._replace(tool="pip")
        if arguments.has("ignore-requires-python"):
            declared = declared._replace(pythons=())
        prefix = line_settings.prefix_of(self.python, self._session)
        with_line = partial(line_settings.over, arguments=arguments, view=self._view)
        declared, config = configured(declared, context, prefix, verb=verb, with_line=with_line)
        action = reading.from_configured(declared, config, context, self._call, self._session, environment)
        is_eager = arguments.last("upgrade-strategy") == "eager"
        action = reading.with_install(action, lambda step: step._replace(upgrades_eagerly=step.upgrade and is_eager))
        return action._replace(reinstalls=(action.reinstalls or verb != "install") and not self._houses.are_used)
