"""The parent's side of the solver process: asks it questions, bounds its time, and words its failures."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from gpucheck.errors import FetchError, Unreachable, Unreadable
from gpucheck.net.client import Client
from gpucheck.net.urls import origin, shown
from gpucheck.tasks import Memo, Task
from gpucheck.text import clip, redact
from gpucheck.version import __version__

SOLVE_SECONDS = 120
_MIN_BYTES_PER_SECOND = 16_000
_START_SECONDS = 3
_PASSING = re.compile(r"\((408|429|50[0234]) |tcp connect error|connection (closed|reset)", re.IGNORECASE)
_DAMAGED = re.compile(r"failed to (parse|decode)|decompress|invalid type|expected value|hash", re.IGNORECASE)
Record = dict[str, Any]


class Unsolvable(Exception):
    """Its message is the solver's own account."""


class Solver:
    def __init__(self, client: Client, channels: Sequence[str], variables: Mapping[str, str], *, offline: bool) -> None:
        self._client = client
        self._variables = variables
        self._offline = offline
        self._channels = [client.logins.learn(url) for url in channels]
        self._answers: Memo[dict[str, Any]] = Memo()
        self._process: subprocess.Popen[str] | None = None
        self._scratch: str | None = None
        # rattler writes a channel's address into its cache, so one with a token in it gets no lasting cache.
        is_secret = any(redact(url) != url for url in self._channels)
        self._cache = None if is_secret else client.cache.subfolder("conda")

    def start(self) -> None:
        if self._process:
            return
        self._scratch = None if self._cache else tempfile.mkdtemp(prefix="gpucheck-")
        proxy = self._client.settings.proxy
        env = os.environ | ({"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy} if proxy else {}) | dict(self._variables)
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            env=env | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        headers = ((url, self._client.logins.header(url)) for url in self._channels if url.startswith("http"))
        self._tell(
            {
                "cache": str(self._cache or self._scratch),
                "offline": self._offline,
                "user_agent": f"gpucheck/{__version__}",
                "logins": [(origin(url)[1], "/" + url.split("/", 3)[-1], header) for url, header in headers if header],
            }
        )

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
        return list(self._ask({"subdirs": subdirs, "names": names, "limit": limit}, 0)["records"])

    def solve(
        self,
        subdir: str,
        specs: Sequence[str],
        constraints: Sequence[str],
        virtual: Mapping[str, tuple[str, str]],
        *,
        priority: str,
    ) -> list[Record]:
        question = {"specs": specs, "constraints": constraints, "virtual": virtual, "priority": priority}
        answer = self._ask({"subdirs": [subdir, "noarch"], "seconds": SOLVE_SECONDS, **question}, SOLVE_SECONDS)
        if "unsolvable" not in answer:
            return list(answer["records"])
        if "cancelled" in answer["unsolvable"]:
            raise Unreachable("", f"the solver found no answer within {SOLVE_SECONDS} s")
        raise Unsolvable(answer["unsolvable"])

    def _ask(self, question: dict[str, Any], thinking: float) -> dict[str, Any]:
        def with_retries() -> dict[str, Any]:
            attempt = 0
            while "error" in (answer := self._exchange(question | {"channels": self._channels}, thinking)):
                cache = self._cache
                if (
                    cache
                    and not self._offline
                    and not re.search("HTTP status|sending request|subdir|download", answer["error"])
                ):
                    # The fault may be a damaged cache, or another run's pruning of it.
                    self.close()
                    self._cache = None
                    if "error" not in (answer := self._exchange(question | {"channels": self._channels}, thinking)):
                        shutil.rmtree(cache, ignore_errors=True)
                        break
                if attempt >= self._client.settings.retries or not _PASSING.search(answer["error"]):
                    raise self._failure(answer["error"])
                attempt += 1
                self._wait(answer["error"], attempt)
            return answer

        return self._answers.get(json.dumps(question), with_retries)

    def _wait(self, error: str, attempt: int) -> None:
        is_throttled = "(429 " in error
        time.sleep(1 if is_throttled else 0.3 * attempt)
        if is_throttled and (url := re.search(r"for url \((http\S+)\)", error)):
            # rattler does not pass Retry-After on. Our own client reads it, and waits or gives up.
            self._client.request(url[1], lambda reply: None, {}, method="HEAD", also=(403, 404, 405))

    def _exchange(self, question: dict[str, Any], thinking: float) -> dict[str, Any]:
        self.start()
        assert self._process and self._process.stdout
        self._tell(question)
        reply = Task(self._process.stdout.readline).start()
        started, since, timeout = time.monotonic(), time.time(), self._client.settings.timeout
        # Local channels only take parsing. A download earns time by what it has written to the cache.
        is_local = all(url.startswith("file:") for url in self._channels)
        patience = _START_SECONDS + timeout + (SOLVE_SECONDS if is_local else thinking)
        while not reply.wait(0.5):
            if time.monotonic() - started > patience + self._written(since) / _MIN_BYTES_PER_SECOND:
                self.close()
                raise Unreachable(self._places(), "timed out: the channel is silent or too slow")
        try:
            return dict(json.loads(reply.result()))
        except ValueError:
            self.close()
            return {"error": "the solver's process ended without an answer"}

    def _written(self, since: float) -> int:
        total = 0
        for path in Path(self._cache or self._scratch or "").rglob("*"):
            with suppress(OSError):
                status = path.stat()
                total += status.st_size if path.is_file() and status.st_mtime >= since else 0
        return total

    def _tell(self, message: dict[str, Any]) -> None:
        assert self._process and self._process.stdin
        with suppress(OSError):  # A dead process shows as a missing answer.
            print(json.dumps(message), file=self._process.stdin, flush=True)

    def _places(self) -> str:
        return ", ".join(map(shown, self._channels))

    def _failure(self, text: str) -> FetchError:
        url = re.search(r"(?:https?|file)://[^\s')]+", text)
        place = next(
            (shown(channel) for channel in self._channels if url and url[0].startswith(channel)), self._places()
        )
        cause = clip(re.sub(r" for url \(.*?\)", "", text.strip().rpartition("Caused by: ")[2]))
        if "could not find subdir" in text:
            return Unreachable(place, "no such channel (it has no noarch/repodata.json)")
        if self._offline and "cache" in text:
            return Unreachable(place, "not in the cache, and this run is offline")
        if status := re.search(r"\((\d{3} [\w ]+)\)", text):
            return Unreachable(place, f"HTTP {status[1]}")
        if _DAMAGED.search(text):
            return Unreadable(place, f"its repodata is damaged, or is some other page ({cause})")
        return Unreachable(place, cause)
