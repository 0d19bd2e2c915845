"""The files and variables of a running system, under a root that tests can move."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from gpucheck.model.machine import Gpu

PCI_VENDORS = {"nvidia": "0x10de", "amd": "0x1002", "intel": "0x8086"}
_GPU_CLASSES = ("0x03", "0x12")  # display controllers and processing accelerators


class Detected(NamedTuple):
    """The GPUs and drivers that detection found. The fields are those of Machine."""

    gpus: tuple[Gpu, ...] | None = ()
    cuda: str | None = None
    driver: str | None = None
    rocm: str | None = None
    jetson: str | None = None
    remarks: tuple[str, ...] = ()


class Host(NamedTuple):
    """Where detection looks."""

    root: Path = Path("/")
    env: Mapping[str, str] = os.environ
    driver_timeout: float = 10.0

    def text(self, path: str | Path) -> str:
        """The text of a file; empty if it is missing or cannot be read."""
        try:
            return (self.root / path).read_text(errors="replace").strip()
        except OSError:
            return ""

    def find(self, pattern: str) -> list[Path]:
        """The paths that match a glob, with `card2` before `card10`."""
        try:
            return sorted(self.root.glob(pattern), key=lambda path: (len(str(path)), path))
        except OSError:
            return []

    @property
    def is_wsl(self) -> bool:
        return "microsoft" in self.text("proc/sys/kernel/osrelease").lower() and bool(self.find("dev/dxg"))

    @property
    def is_container(self) -> bool:
        signs = (".dockerenv", "run/.containerenv", ".singularity.d")
        variables = ("container", "KUBERNETES_SERVICE_HOST")
        return any(map(self.find, signs)) or any(name in self.env for name in variables)

    def has_pci_gpu(self, vendor: str) -> bool | None:
        """Whether a GPU of this vendor is on the PCI bus; None where the bus cannot be seen."""
        devices = self.find("sys/bus/pci/devices/*")
        if not devices or self.is_wsl:
            return None
        return any(
            self.text(device / "vendor") == PCI_VENDORS[vendor] and self.text(device / "class").startswith(_GPU_CLASSES)
            for device in devices
        )
