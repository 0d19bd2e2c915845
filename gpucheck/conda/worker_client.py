"""The parent's side of the solver process: asks it questions, bounds its time, and retries what may pass."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gpucheck import activity
from gpucheck.conda import wrong_pages
from gpucheck.conda.rattler_messages import Account, ErrorKind, RattlerError, read_account, read_error
from gpucheck.errors import FetchError, Offline, Unreachable, Unreadable, WrongPage
from gpucheck.model.conda_config import CondaConfig, Network
from gpucheck.net.client import Client
from gpucheck.net.urls import origin, shown
from gpucheck.tasks import Memo, Task
from gpucheck.text import redact
from gpucheck.version import __version__

SOLVE_SECONDS = 120
_MIN_BYTES_PER_SECOND = 16_000
_START_SECONDS = 3
_DIED = RattlerError(ErrorKind.OTHER, "the solver's process ended without an answer")
Record = dict[str, Any]
Message = dict[str, Any]  # one line of JSON, to or from the worker


class Held(NamedTuple):
    """What an environment holds before a solve."""

    installed: Sequence[Record] = ()  # They can be chosen, though no channel has them.
    favoured: Sequence[Record] = ()  # of those, the ones that are tried first
    kept: Sequence[str] = ()  # specs for those that have to stay


class WorkerClient:
    """A worker process for one set of channels. It starts at the first question, and no question is asked twice."""

    def __init__(self, client: Client, channels: Sequence[str], network: Network) -> None:
        self._client = client
        self._network = network
        self._offline = network.offline or client.settings.offline
        self.channels = [client.logins.learn(url) for url in channels]
        self._answers: Memo[Message] = Memo()
        self._process: subprocess.Popen[str] | None = None
        self._scratch: str | None = None
        # rattler writes a channel's address into its cache, so one with a token in it gets no lasting cache.
        is_secret = any(redact(url) != url for url in self.channels)
        self._cache = None if is_secret else client.cache.subfolder("conda")

    def _start(self) -> None:
        if self._process:
            return
        self._scratch = None if self._cache else tempfile.mkdtemp(prefix="gpucheck-")
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            env=self._variables() | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        headers = ((url, self._client.logins.header(url)) for url in self.channels if url.startswith("http"))
        self._tell(
            {
                "cache": str(self._folder()),
                "offline": self._offline,
                "verifies": self._network.verifies,
                "user_agent": f"gpucheck/{__version__}",
                "logins": [(origin(url)[1], "/" + url.split("/", 3)[-1], header) for url, header in headers if header],
            }
        )

    def _variables(self) -> dict[str, str]:
        """Return the worker's environment, which is how rattler learns of proxies and certificates."""
        env = dict(os.environ)
        if proxy := self._client.settings.proxy:
            env |= {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy}
        if bundle := self._network.bundle:
            env["SSL_CERT_DIR" if Path(bundle).is_dir() else "SSL_CERT_FILE"] = bundle
        return env | dict(self._network.variables)

    def close(self) -> None:
        if self._process:
            self._process.kill()
            with suppress(OSError, ValueError, subprocess.TimeoutExpired):
                self._process.wait(5)
                for pipe in filter(None, (self._process.stdin, self._process.stdout)):
                    pipe.close()
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
        self._process = self._scratch = None

    def records(self, subdirs: Sequence[str], names: Sequence[str], limit: int = 10**6) -> list[Record]:
        """Return the records with these names. Raises FetchError."""
        return list(self._ask({"subdirs": subdirs, "names": names, "limit": limit}, 0)["records"])

    def with_features(self, channel: str, subdirs: Sequence[str], names: Sequence[str]) -> list[str]:
        """Return those of the names of which one channel has a build with `track_features`. Raises FetchError."""
        return list(self._ask({"channels": [channel], "subdirs": subdirs, "featured": names}, 0)["names"])

    def solve(
        self,
        subdir: str,
        specs: Sequence[str],
        constraints: Sequence[str],
        virtual: Mapping[str, tuple[str, str]],
        config: CondaConfig,
        held: Held,
    ) -> list[Record] | Account:
        """Return a solution, or the solver's account of why there is none. Raises FetchError."""
        question: Message = {"specs": [*specs, *held.kept], "constraints": constraints, "virtual": virtual}
        question |= {"installed": held.installed, "favoured": held.favoured}
        moment = config.built_before and config.built_before.timestamp()
        choices = {"priority": config.priority, "strategy": config.strategy, "before": moment}
        answer = self._ask(
            {"subdirs": [subdir, "noarch"], "seconds": SOLVE_SECONDS} | question | choices, SOLVE_SECONDS
        )
        if "unsolvable" not in answer:
            return list(answer["records"])
        account = read_account(answer["unsolvable"])
        if account.was_cancelled:
            raise Unreachable("", f"the solver found no answer within {SOLVE_SECONDS} s")
        return account

    def _ask(self, question: Message, thinking: float) -> Message:
        """Return the worker's answer, for which it gets `thinking` seconds beyond those for fetching."""
        return self._answers.get(json.dumps(question), lambda: self._with_retries(question, thinking))

    def _with_retries(self, question: Message, thinking: float) -> Message:
        attempt = 0
        while isinstance(answer := self._with_sound_cache(question, thinking), RattlerError):
            if attempt >= self._client.settings.retries or not answer.may_pass:
                raise self._failure(answer)
            attempt += 1
            self._wait(answer, attempt)
        return answer

    def _with_sound_cache(self, question: Message, thinking: float) -> Message | RattlerError:
        """Ask, and ask again without the cache if that may be damaged, or pruned by another run."""
        answer, cache = self._exchange(question, thinking), self._cache
        if not isinstance(answer, RattlerError) or answer.is_of_network or cache is None or self._offline:
            return answer
        self.close()
        self._cache = None
        answer = self._exchange(question, thinking)
        if not isinstance(answer, RattlerError):
            shutil.rmtree(cache, ignore_errors=True)
        return answer

    def _wait(self, error: RattlerError, attempt: int) -> None:
        is_throttled = error.status == 429
        time.sleep(1 if is_throttled else 0.3 * attempt)
        if is_throttled and error.url:
            # rattler does not pass Retry-After on. Our own client reads it, and waits or gives up.
            self._client.request(error.url, lambda reply: None, {}, method="HEAD", also=(403, 404, 405))

    def _exchange(self, question: Message, thinking: float) -> Message | RattlerError:
        """Send one question, and wait for its answer as long as the worker shows progress."""
        activity.announce("reading and solving conda's channels")
        self._start()
        assert self._process and self._process.stdout
        self._tell({"channels": self.channels} | question)
        reply = Task(self._process.stdout.readline).start()
        started, since, timeout = time.monotonic(), time.time(), self._client.settings.timeout
        # Local channels only take parsing. A download earns time by what it has written to the cache.
        is_local = all(url.startswith("file:") for url in self.channels)
        patience = _START_SECONDS + timeout + (SOLVE_SECONDS if is_local else thinking)
        while not reply.wait(0.5):
            if time.monotonic() - started > patience + self._written(since) / _MIN_BYTES_PER_SECOND:
                self.close()
                raise Unreachable(self._places(), "timed out: the channel is silent or too slow")
        try:
            answer = dict(json.loads(reply.result()))
        except ValueError:
            self.close()
            return _DIED
        if "error" in answer:
            return read_error(answer["error"], offline=self._offline)
        if "names" in question and (url := wrong_pages.remove(self._folder(), self.channels)):
            self.close()
            raise WrongPage(shown(url), "the answer is some other page, and no repodata")
        return answer

    def _folder(self) -> Path:
        """Return where rattler keeps what it fetches."""
        return Path(self._cache or self._scratch or "")

    def _written(self, since: float) -> int:
        """Return the bytes that have reached the cache since a moment."""
        total = 0
        for path in self._folder().rglob("*"):
            with suppress(OSError):
                status = path.stat()
                total += status.st_size if path.is_file() and status.st_mtime >= since else 0
        return total

    def _tell(self, message: Message) -> None:
        assert self._process and self._process.stdin
        with suppress(OSError):  # A dead process shows as a missing answer.
            print(json.dumps(message), file=self._process.stdin, flush=True)

    def _places(self) -> str:
        return ", ".join(map(shown, self.channels))

    def _failure(self, error: RattlerError) -> FetchError:
        at_fault = (shown(channel) for channel in self.channels if error.url and error.url.startswith(channel))
        place = next(at_fault, self._places())
        match error.kind:
            case ErrorKind.NO_SUCH_CHANNEL:
                return Unreachable(place, "no such channel (it has no noarch/repodata.json)")
            case ErrorKind.NOT_CACHED:
                return Offline(place)
            case ErrorKind.HTTP_STATUS:
                return Unreachable(place, f"HTTP {error.status_line}", error.status)
            case ErrorKind.DAMAGED:
                return Unreadable(place, f"its repodata is damaged, or is some other page ({error.cause})")
        return Unreachable(place, error.cause)
