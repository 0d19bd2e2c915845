"""The command's process: whatever happens in it, the exit code is the verdict's, or 2, 4 or 130."""

import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn

_UNKNOWN, _INTERRUPTED = 4, 130
_M_ARENA_MAX = -8  # from malloc.h


def main() -> NoReturn:
    """Run the command and end the process."""
    try:
        _tune_process()
        from gpucheck import cli

        code = cli.run(sys.argv[1:])
    except KeyboardInterrupt:
        code = _INTERRUPTED
    except BaseException as error:
        code = _UNKNOWN
        with suppress(Exception):
            print(f"gpucheck: internal error: {type(error).__name__}", file=sys.stderr)
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    # Requests made ahead of need may still be running, and a closed pipe would fail the interpreter's own flush.
    os._exit(code)


def _tune_process() -> None:
    """Make the settings that suit a short run, and that a library may not make for its caller."""
    # A run builds many small objects and frees few, so the collector would only walk them again and again.
    gc.set_threshold(200_000, 50, 50)
    # Threads give way whenever they wait for the network. Making them take turns besides only costs time.
    sys.setswitchinterval(0.05)
    # httpx would import its own command line, and with it much of rich and pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    if sys.platform == "linux":
        # glibc gives each thread a heap, which keeps the megabytes of the largest reply that the thread has read.
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


if __name__ == "__main__":
    main()
