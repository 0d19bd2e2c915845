"""The folders of a run, and what is kept in them from one run to the next."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.imports.stack import Stack


@dataclass(frozen=True)
class Workspace:
    """A flat folder of wheels, and a work folder for everything that is made from them."""

    wheels: Path
    work: Path
    collection: str  # The name of the stacks file, since ids are unique only within one.

    @property
    def stubs(self) -> Path:
        """Every wheel, cut down to its metadata."""
        return self.work / "stubs"

    @property
    def digests(self) -> Path:
        return self.work / "digests"

    def unpacked(self, wheel: str) -> Path:
        """The one copy of a wheel's files, which environments link to."""
        return self.work / "unpacked" / wheel.removesuffix(".whl")

    def conda_prefix(self, specs: list[str]) -> Path:
        return self.work / "conda" / re.sub(r"[^\w.]+", "-", " ".join(specs))

    def folder(self, stack: Stack) -> Path:
        """A stack's environments and its real outcome."""
        return self.work / "stacks" / self.collection / stack.id

    def reports(self, checkout: Path) -> Path:
        return self.work / "reports" / checkout.name / self.collection


@contextmanager
def appearing(target: Path) -> Iterator[Path]:
    """Yield a path to make a file or folder at, which becomes `target` only once it is complete."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
        draft = Path(folder, target.name)
        yield draft
        if not target.is_dir():  # Another run may have got there first.
            draft.replace(target)
