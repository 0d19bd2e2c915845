"""Reads the commands of apt, apk, dnf and their kin, and ldconfig."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from gpucheck.data.distributions import Manager
from gpucheck.inputs import system_pythons
from gpucheck.inputs.shell.call import Call, UnknownWord
from gpucheck.inputs.shell.files import Written
from gpucheck.inputs.shell.session import Session
from gpucheck.model.location import Location
from gpucheck.model.sequence import Unfollowed
from gpucheck.model.systems.system import SystemPackages
from gpucheck.model.systems.system_contents import contents

_MANAGERS: dict[str, Manager] = {
    **dict.fromkeys(("apt", "apt-get", "aptitude", "apt-fast", "apt-mark", "dpkg", "gdebi"), "apt"),
    **dict.fromkeys(("dnf", "dnf5", "yum", "microdnf", "tdnf", "rpm"), "dnf"),
    "apk": "apk",
}
_ADD_REPOSITORY = ("add-apt-repository", "apt-add-repository")
PROGRAMS = frozenset({*_MANAGERS, *_ADD_REPOSITORY, "zypper", "pacman", "ldconfig"})

# The options that take the next word.
_WITH_VALUE = {
    "apt": r"-\w*[octa]|--(option|config-file|target-release|default-release|host-architecture|solver)",
    "apk": r"-[tXp]|--(virtual|repository|root|arch|cache-dir|keys-dir|repositories-file)",
    "dnf": r"-[xcde]|--((en|dis)ablerepo|(en|dis)ableplugin|repo|setopt|exclude|releasever|installroot|config)",
}
_INSTALLS = frozenset({"install", "reinstall", "add", "localinstall", "groupinstall", "manual"})
_REMOVES = frozenset({"remove", "purge", "autoremove", "autopurge", "del", "erase"})
_NOT_FOLLOWED = frozenset({"build-dep", "builddep", "satisfy", "group", "module", "swap"})
_CHANGES_NOTHING = frozenset(
    {"-s", "--simulate", "--dry-run", "-d", "--download-only", "--downloadonly", "--print-uris"}
)
_NO_RECOMMENDS = re.compile(r"""install-recommends\W+(0|false|no)\b""", re.IGNORECASE)
_LOADER_SETTINGS = PurePosixPath("/etc/ld.so.conf.d")
_APT_SETTINGS = PurePosixPath("/etc/apt/apt.conf.d")


class _Words(NamedTuple):
    """A command's options, and its other words with their places."""

    options: list[str]
    operands: list[tuple[str, Location]]


def read(call: Call, session: Session) -> None:
    if call.program in _ADD_REPOSITORY:
        session.actions.append(SystemPackages(call.line, (), adds_repository=True))
    elif call.program == "ldconfig":
        _read_ldconfig(call, session)
    elif call.program not in _MANAGERS:
        _not_followed(call, session, f"gpucheck does not know the packages of {call.program}")
    elif call.program in ("dpkg", "gdebi", "rpm"):
        _read_files(call, session)
    else:
        _read_verb(call, session)


def _read_ldconfig(call: Call, session: Session) -> None:
    """It matters only where the script has given it more folders than CUDA's, which count already."""
    folders = [word for word in call.arguments if not word.startswith("-")]
    if session.image:
        for name in session.files.seen_names(_LOADER_SETTINGS):
            file = session.files.text(_LOADER_SETTINGS / name)
            folders += file.text.split() if isinstance(file, Written) else [name]
        folders += (name for name in session.files.seen_names(_LOADER_SETTINGS.parent) if name == "ld.so.conf")
    if any(not folder.startswith(("/usr/local/cuda", "/usr/local/nvidia")) for folder in folders):
        _not_followed(call, session, "it adds folders to the loader's path")


def _read_verb(call: Call, session: Session) -> None:
    words = _split(call)
    if not words.operands or not _CHANGES_NOTHING.isdisjoint(words.options):
        return
    (verb, _), *operands = words.operands
    if verb in _NOT_FOLLOWED or isinstance(verb, UnknownWord):
        _not_followed(call, session, "the packages that it installs are not named")
    elif verb in _INSTALLS:
        _install(call, session, words._replace(operands=operands))
    elif verb in _REMOVES:
        removes_unused = verb.startswith("auto") or not {"--auto-remove", "--autoremove"}.isdisjoint(words.options)
        names = tuple(_name(word) for word, _ in operands if not isinstance(word, UnknownWord))
        manager = _MANAGERS[call.program]
        session.actions.append(SystemPackages(call.line, names, manager, removes=True, removes_unused=removes_unused))


def _read_files(call: Call, session: Session) -> None:
    """A package's file is taken for the package of its name, whose dependencies the script has to see to."""
    words = _split(call)
    if call.program == "gdebi" or any(re.fullmatch(r"-[vh]*[iU][a-zE]*|--(install|upgrade)", o) for o in words.options):
        _install(call, session, words._replace(options=["--no-install-recommends"]))


def _install(call: Call, session: Session, words: _Words) -> None:
    named = [(_name(word), place) for word, place in words.operands if _is_named(word)]
    if len(named) < len(words.operands):
        _not_followed(call, session, "not all the packages that it installs can be told")
    if not named:
        return
    action = SystemPackages(
        call.line,
        names=tuple(name for name, _ in named),
        manager=_MANAGERS[call.program],
        places=tuple(place for _, place in named),
        recommends=_takes_recommends(words.options, session),
        adds_repository=session.image is not None and _has_written_sources(session),
    )
    session.actions.append(action)
    if session.image:
        held = contents(session.image, (action,))
        implied = {"python3" for name in held.unknown_packages if name.startswith(("python3-", "py3-"))}
        system_pythons.add_of_packages(held.packages | implied, session, call.line)


def _split(call: Call) -> _Words:
    with_value = _WITH_VALUE[_MANAGERS[call.program]] if call.program not in ("dpkg", "rpm") else "--root"
    words, is_value = _Words([], []), False
    for index, word in enumerate(call.arguments):
        if is_value or word.startswith("-"):
            words.options.append(str(word))
        elif word:
            words.operands.append((word, call.place_of(index)))
        is_value = not is_value and re.fullmatch(with_value, word) is not None
    return words


def _is_named(word: str) -> bool:
    """The version in `libnccl2=$(cat version)` does not matter."""
    return not isinstance(word, UnknownWord) or re.fullmatch(r"""["']?[\w.+-]+=.*""", word) is not None


def _name(word: str) -> str:
    """Return a package's name without its version, release or architecture."""
    word = word.lower().strip("\"'")
    if word.endswith((".deb", ".rpm", ".apk")):
        return re.split(r"_|-\d[\d.]*-[^-]+\.(?:rpm|apk)$|\.(?:deb|rpm|apk)$", word.rpartition("/")[2])[0]
    return re.split(r"[=<>~/:]|(?<=.)@|\.(?:x86_64|aarch64|noarch)$", word.removeprefix("@"))[0]


def _takes_recommends(options: list[str], session: Session) -> bool:
    if "--install-recommends" in options:
        return True
    files = (session.files.text(_APT_SETTINGS / name) for name in session.files.seen_names(_APT_SETTINGS))
    settings = [*options, *(file.text for file in files if isinstance(file, Written))] if session.image else options
    return "--no-install-recommends" not in options and not any(map(_NO_RECOMMENDS.search, settings))


def _has_written_sources(session: Session) -> bool:
    return any(name.startswith("sources.list") for name in session.files.seen_names(_APT_SETTINGS.parent))


def _not_followed(call: Call, session: Session, reason: str) -> None:
    session.actions.append(Unfollowed(call.line, reason, changes_system=True))
