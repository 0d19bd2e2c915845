"""Background work on daemon threads, so that an abandoned request never delays the exit.

ThreadPoolExecutor is not used because the interpreter joins its threads at exit. With it, a script that got Ctrl-C
in `check()` hung until a silent server had timed out: 180 s with a timeout of 180, against 0.2 s with these threads.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from contextlib import closing, suppress
from functools import partial
from queue import Empty, SimpleQueue
from types import TracebackType
from typing import Generic, TypeVar

T = TypeVar("T")
Item = TypeVar("Item")
_IDLE_SECONDS = 1.0
_Inbox = SimpleQueue[Callable[[], object]]
_idle: list[_Inbox] = []  # of the threads that wait for more work
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def _in_background(work: Callable[[], object]) -> None:
    """Give work to an idle thread, or else to a new one. Starting a thread costs as much as a request."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
    inbox.put(work)


def _serve(inbox: _Inbox) -> None:
    while True:
        try:
            inbox.get(timeout=_IDLE_SECONDS)()
            _idle.append(inbox)
        except Empty:
            with suppress(ValueError):  # It has just been taken, so work is on its way.
                _idle.remove(inbox)
                return


class Task(Generic[T]):
    """A value that is computed once, by the first thread that gets to it."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._unclaimed = [work]  # Whoever pops it does the work, since only one thread can.
        self._is_done = False
        self._unfinished = threading.Lock()  # A run makes thousands of tasks, and an Event costs ten times as much.
        self._unfinished.acquire()
        self._value: T
        self._error: BaseException | None = None
        self._traceback: TracebackType | None = None

    def start(self) -> "Task[T]":
        """Begin the work in the background."""
        _in_background(self.run)
        return self

    def run(self) -> None:
        """Do the work in this thread, unless another has begun it."""
        try:
            work = self._unclaimed.pop()
        except IndexError:
            return
        try:
            self._value = work()
        except BaseException as error:
            self._error, self._traceback = error, error.__traceback__
        self._is_done = True
        self._unfinished.release()

    def wait(self, seconds: float = -1) -> bool:
        """Whether the work ends within this time, which by default has no limit. It is not begun here."""
        if not self._is_done and self._unfinished.acquire(timeout=seconds):
            self._unfinished.release()
        return self._is_done

    def result(self) -> T:
        """The work's value, or its exception. A task that nobody has begun runs here, so none waits in a queue."""
        if not self._is_done:
            self.run()
            self.wait()
        if self._error is not None:
            # A plain `raise` would add to the traceback, and so keep the frames of every caller alive.
            raise self._error.with_traceback(self._traceback)
        return self._value


class Memo(Generic[T]):
    """Values by key, each computed once. Failures are remembered too, so that nothing is asked twice."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, Task[T]] = {}

    def get(self, key: Hashable, work: Callable[[], T]) -> T:
        """The value for the key. `work` computes it, unless some thread has done so or is doing so."""
        task = self._tasks.get(key) or self._tasks.setdefault(key, Task(work))
        return task.result()


class Pool:
    """Threads that run work ahead of need. What a job raises is dropped: whoever needs its value meets it again."""

    def __init__(self, size: int = 24, *, held: bool = False) -> None:
        """A held pool only queues its jobs, until it is released."""
        self._size = size
        self._is_held = held
        self._is_closed = False
        self._threads = 0
        self._jobs: deque[Callable[[], object]] = deque()
        self._lock = threading.Lock()

    def submit(self, work: Callable[[], object]) -> None:
        """Queue a job. A closed pool drops it."""
        with self._lock:
            if not self._is_closed:
                self._jobs.append(work)
        self._add_threads(1)

    def release(self) -> None:
        """Begin the jobs of a held pool."""
        self._is_held = False
        self._add_threads(self._size)

    def close(self) -> None:
        """Drop the queued jobs, and abandon the running ones."""
        with self._lock:
            self._is_closed = True
            self._jobs.clear()

    def _add_threads(self, at_most: int) -> None:
        with self._lock:
            count = 0 if self._is_held else min(at_most, len(self._jobs), self._size - self._threads)
            self._threads += count
        for _ in range(count):
            _in_background(self._drain)

    def _drain(self) -> None:
        while True:
            with self._lock:
                if not self._jobs:
                    self._threads -= 1
                    return
                job = self._jobs.popleft()
            with suppress(BaseException):
                job()


def parallel(work: Callable[[Item], T], items: Iterable[Item], width: int = 16) -> list[T]:
    """The results of `work` on every item, in order. `width` threads share it, of which this is one."""
    tasks = [Task(partial(work, item)) for item in items]
    if len(tasks) < 2 or width < 2:
        return [task.result() for task in tasks]
    with closing(Pool(width - 1)) as pool:
        for task in tasks[1:]:
            pool.submit(task.run)
        return [task.result() for task in tasks]
