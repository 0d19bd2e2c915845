"""Finds what follows a command, by its name, and deals with the programs that nothing follows."""

import re

from gpucheck.inputs import built_pythons
from gpucheck.inputs.shell import contents, environments
from gpucheck.inputs.shell.call import UnknownWord
from gpucheck.inputs.shell.invocation import Handler, Invocation
from gpucheck.inputs.shell.outcome import RAN, UNDECIDED, Outcome
from gpucheck.inputs.shell.programs import (
    builtins,
    downloads,
    file_commands,
    filters,
    installers,
    links,
    options,
    python_commands,
    scripts,
    wrappers,
)
from gpucheck.inputs.shell.recognition import starts_installer

_HANDLERS: dict[str, Handler] = {
    **builtins.HANDLERS,
    **downloads.HANDLERS,
    **file_commands.HANDLERS,
    **filters.HANDLERS,
    **links.HANDLERS,
    **options.HANDLERS,
    **scripts.HANDLERS,
    **wrappers.HANDLERS,
    **dict.fromkeys(installers.PROGRAMS, installers.run_by_name),
    "virtualenv": python_commands.virtualenv,
}
# Whether these succeed is a question about the machine.
_PROBES = {
    "nvidia-smi",
    "rocm-smi",
    "rocminfo",
    "lspci",
    "lsmod",
    "diff",
    "cmp",
    "pgrep",
    "dpkg-query",
}
_BUILD_TOOLS = {"make", "ninja", "cmake", "meson", "configure"}
_WRITE_NOTHING = {
    *("addgroup", "adduser", "awk", "chgrp", "chmod", "chown", "date", "df", "du", "free", "getconf", "groupadd"),
    *("hostname", "id", "ldconfig", "ldd", "locale-gen", "ls", "lsb_release", "lscpu", "nproc", "nvcc", "printenv"),
    *("seq", "sha256sum", "md5sum", "stat", "tput", "useradd", "usermod", "wc", "whoami", "apt-key"),
}
# What their `install` brings is no package of the environment, nor a library that one loads.
_INSTALL_ELSEWHERE = {
    *("npm", "npx", "yarn", "pnpm", "nvm", "cargo", "rustup", "go", "gem", "bundle", "pipx", "pre-commit", "git"),
    *("git-lfs", "jupyter", "ipython", "playwright", "code", "code-server", "helm", "man"),
}


def run(invocation: Invocation) -> Outcome:
    name, word, session = invocation.name, invocation.words[0], invocation.session
    is_unknown = isinstance(word, UnknownWord)
    if "/" in word and not is_unknown and not environments.located(word, session):
        text = contents.read(word, session).output
        is_known_by_name = name in installers.PROGRAMS or re.fullmatch(r"pip[\d.]*|configure", name)
        if re.match(r"#!.*\b(ba|da|z|k|a)?sh\b", text) and not is_known_by_name:
            return scripts.run_file(invocation)
    if environments.PYTHON_PROGRAM.fullmatch(name):
        return (python_commands.pip if name.startswith("pip") else python_commands.python)(invocation)
    if name in _HANDLERS:
        return _HANDLERS[name](invocation)
    if name == "pyenv" and built_pythons.follow_pyenv(invocation):
        return RAN
    if name.endswith((".sh", ".bash", ".run")):
        return scripts.run_file(invocation)
    session.last_environment = invocation.active_environment
    return _other(invocation, session.last_environment)


def _build(invocation: Invocation, environment: str | None) -> Outcome:
    """What CMake or `configure` has set up installs libraries and tools. Any other Makefile may well run pip."""
    session, name = invocation.session, invocation.name
    session.builds_native_code |= name != "make"
    built_pythons.follow_make(invocation)
    makefile = contents.read("Makefile", session).output
    is_unseen = isinstance(makefile, UnknownWord)
    may_run_pip = (
        not session.builds_native_code if is_unseen else re.search(r"\b(pip|python|uv|conda|poetry)", makefile)
    )
    if any(re.fullmatch(r"(--|alt)?install([-_/]\w+)?", word) for word in invocation.arguments):
        changed = environment if name == "make" and may_run_pip else None
        invocation.report(f"what `{name} install` installs is not known", changed, system=True)
    return RAN


def _other(invocation: Invocation, environment: str | None) -> Outcome:
    """Follow a program that has no handler of its own."""
    name = invocation.name
    if name in _PROBES:
        return UNDECIDED
    if name in _WRITE_NOTHING:
        return RAN
    invocation.session.unseen_writer = invocation.line
    if name in _INSTALL_ELSEWHERE or name in ("docker", "podman", "ssh"):
        return RAN
    if name in _BUILD_TOOLS:
        return _build(invocation, environment)
    _report_if_it_may_install(invocation, environment)
    return RAN


def _report_if_it_may_install(invocation: Invocation, environment: str | None) -> None:
    name, word, arguments = invocation.name, invocation.words[0], invocation.arguments
    installs = invocation.operands[:1] == ["install"] or (isinstance(word, UnknownWord) and "install" in arguments)
    if isinstance(word, UnknownWord):
        if installs or not arguments or {"sync", "create", "add"} & {*arguments}:
            invocation.report(f"which program `{word}` is cannot be told", environment, installs=installs)
    elif name in ("mim", "easy_install", "pip-sync") and (installs or name != "mim"):
        invocation.report(f"what {name} installs is not followed", environment, installs=True)
    elif any(starts_installer(arguments[index:]) for index in range(len(arguments))):
        invocation.report(f"how {name} runs the installer is not known", environment, installs=True)
    elif installs:
        invocation.report(f"what `{name} install` installs is not known", environment, system=True)
    elif "/" in word and re.search("install|setup|bootstrap", name):
        invocation.report(f"{name} is not a shell script that can be read", environment, system=True)
