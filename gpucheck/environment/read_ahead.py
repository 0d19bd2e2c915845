"""Reads a large environment's libraries into the cache on spare cores, while this process reads its metadata.

It only warms the cache. Threads would take turns: a mapped file is parsed, and even waited for, with the GIL held.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from gpucheck.data.packages import is_runtime
from gpucheck.net.cache import Cache
from gpucheck.tasks import Task

_LEAST_PACKAGES = 50  # Fewer are read before a process has started.
_LEAST_CORES, _MAX_PROCESSES = 4, 14


@contextmanager
def alongside(folders: Mapping[str, Path], cache: Cache) -> Iterator[None]:
    """`folders` has the dist-info of each package. Their libraries are in the cache once the block has ended."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1  # Elsewhere few libraries are read.
    key = json.dumps(sorted(map(str, folders.values())))
    if cache.folder is None or cores < _LEAST_CORES or len(folders) < _LEAST_PACKAGES or cache.get("environments", key):
        yield
        return
    reading = Task(lambda: warm(folders, cache, processes=min(cores - 1, _MAX_PROCESSES))).start()
    yield
    reading.result()
    cache.put("environments", key, {})


def warm(folders: Mapping[str, Path], cache: Cache, *, processes: int) -> None:
    """What the processes fail to read is read afterwards, as if it had not been tried."""
    jobs = [(str(folder), is_runtime(name)) for name, folder in folders.items()]
    places = [str(Path(__file__).parents[2]), *filter(None, sys.path)]
    with suppress(OSError, ValueError):
        worker = subprocess.Popen(
            [sys.executable, "-P", "-S", "-m", "gpucheck.environment.read_ahead_worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(places)},
        )
        assert worker.stdin and worker.stdout
        Task(worker.wait).start()
        with worker.stdout:
            with worker.stdin:
                worker.stdin.write(json.dumps([str(cache.folder and cache.folder.parent), processes, jobs]).encode())
            worker.stdout.read()  # They close this once the libraries are read, and go on with what is needed later.
