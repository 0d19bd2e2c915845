"""A line on a terminal's standard error that shows what a long run is reading. It leaves nothing behind."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from gpucheck import activity
from gpucheck.text import clip, printable, size_text

if TYPE_CHECKING:
    from rich.live import Live
    from rich.text import Text

_DELAY = 0.6  # seconds; a quicker run shows nothing, and does not pay for importing rich


class StatusLine:
    """It does nothing under --quiet, or where standard error is no terminal."""

    def __init__(self, *, quiet: bool) -> None:
        self._is_wanted = not quiet and sys.stderr is not None and sys.stderr.isatty()
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        self._live: Live | None = None
        self._stage = ""
        self._bytes_read = self._bytes_due = 0

    def show(self, stage: str) -> None:
        """Begin a stage of the run. The line appears if that takes long."""
        self.hide()
        self._stage = stage
        activity.announce("")
        if self._is_wanted:
            self._timer = threading.Timer(_DELAY, self._appear)
            self._timer.daemon = True
            self._timer.start()

    def hide(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if self._live:
                self._live.stop()
            self._timer = self._live = None

    @contextmanager
    def counting(self, total: int) -> Iterator[Callable[[int], None]]:
        """Show how many of `total` bytes have been read. It yields the function that adds to them."""

        def advance(size: int) -> None:
            self._bytes_read += size

        self._bytes_read, self._bytes_due = 0, total
        try:
            yield advance
        finally:
            self._bytes_due = 0

    def _appear(self) -> None:
        with self._lock:
            if self._timer is not threading.current_thread():  # The stage has ended meanwhile.
                return
            from rich.console import Console
            from rich.live import Live

            self._live = Live(
                get_renderable=self._text,
                console=Console(stderr=True),
                transient=True,
                refresh_per_second=8,
                redirect_stdout=False,
            )
            self._live.start(refresh=True)
            self._live.console.show_cursor(True)  # A run that is killed could not bring it back.

    def _text(self) -> "Text":
        from rich.text import Text

        read = min(self._bytes_read, self._bytes_due)
        stage = f"{self._stage} ({size_text(read)} of {size_text(self._bytes_due)})" if read else self._stage
        doing = clip(printable(activity.latest())).encode("ascii", "replace").decode()
        return Text(f"{stage}: {doing}" if doing else stage, style="dim", no_wrap=True, overflow="crop")
