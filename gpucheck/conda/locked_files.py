"""Looks for the files of a lock's conda packages, and compares them with what the lock says."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from gpucheck.binary.store import Store
from gpucheck.conda import channels
from gpucheck.errors import FetchError, InputError, NoConnection
from gpucheck.model.conda_config import CondaConfig
from gpucheck.model.package import Install, Package
from gpucheck.model.problems.base import FetchFailed, Problem
from gpucheck.model.problems.locked_files import LockedFileGone, LockedFileUnseen
from gpucheck.model.request import Depth
from gpucheck.net.urls import is_remote, shown
from gpucheck.pypi.lock_check import LockCheck
from gpucheck.tasks import parallel
from gpucheck.text import redact

_MAX_HASHED = 32 * 10**6  # under `--inspect full`
_TOO_MANY_TO_BE_GONE = 3


def checked(packages: Sequence[Package], config: CondaConfig, store: Store, depth: Depth) -> Install:
    """Return the packages in the same order, with a problem for each whose file is not as it was locked."""
    config = config._replace(mirrors={**_with_logins(config), **config.mirrors})
    reached = [_at_configured_address(package, config, store) for package in packages]
    width = 1 if store.client.settings.offline else 16
    problems = parallel(lambda package: _problem_of(package, config, store, depth), reached, width=width)
    hidden = _hidden_channels(reached, problems)
    found = [
        replace(problem, location=package.location)
        for package, problem in zip(reached, problems, strict=True)
        if problem and _channel_of(package) not in hidden
    ]
    reason = "none of its locked files is found, so it may need a login"
    return Install(
        packages=tuple(_unread(one) if problem else one for one, problem in zip(reached, problems, strict=True)),
        problems=(
            *found,
            *(FetchFailed(place=redact(shown(channel)), reason=reason, needs_login=True) for channel in hidden),
        ),
    )


def _with_logins(config: CondaConfig) -> dict[str, str]:
    """A lock's addresses have no login or token. Return the configured channels that have one, by the bare address."""
    urls = [config.alias or "", *config.custom.values(), *config.channels]
    urls += (url for group in config.groups.values() for url in group)
    bare = {re.sub(r"(?<=://)[^/]*@|/t/[^/]+", "", url).rstrip("/"): url.rstrip("/") for url in urls if is_remote(url)}
    return {address: url for address, url in bare.items() if address != url}


def _at_configured_address(package: Package, config: CondaConfig, store: Store) -> Package:
    if not (package.artifact and is_remote(url := package.artifact.url or "")):
        return package
    url = channels.mirrored(os.path.expandvars(url), config.mirrors)
    try:
        channels.trust(store.client, [url], config.network)
        return replace(package, artifact=replace(package.artifact, url=store.client.logins.learn(url)))
    except ValueError:
        raise InputError(f"{package.location}: {url} is not a valid URL") from None


def _problem_of(package: Package, config: CondaConfig, store: Store, depth: Depth) -> Problem | None:
    artifact = package.artifact
    if artifact is None:
        return None
    check = LockCheck(store, artifact, package.name)
    try:
        if artifact.is_local:
            return check.of_local_file()
        if depth == "never" or config.network.offline or not is_remote(artifact.url or ""):
            return None
        return check.of_remote_file(_MAX_HASHED if depth == "full" else 0)
    except NoConnection as error:  # The lock may be for a machine on another network.
        return LockedFileUnseen(package=package.name, reason=error.reason)
    except FetchError as error:
        return FetchFailed.of(error, package.name) if error.is_fault else None


def _hidden_channels(packages: Sequence[Package], problems: Sequence[Problem | None]) -> list[str]:
    """Return the channels all of whose files seem gone. A private one can answer 404 to a stranger."""
    are_gone = defaultdict(list)
    for package, problem in zip(packages, problems, strict=True):
        are_gone[_channel_of(package)].append(isinstance(problem, LockedFileGone))
    return [url for url, gone in are_gone.items() if is_remote(url) and len(gone) >= _TOO_MANY_TO_BE_GONE and all(gone)]


def _channel_of(package: Package) -> str:
    return ((package.artifact and package.artifact.url) or "").rsplit("/", 2)[0]


def _unread(package: Package) -> Package:
    """Without its address nothing is read from it, nor cached under the lock's digest."""
    return replace(package, artifact=package.artifact and replace(package.artifact, url=None))
