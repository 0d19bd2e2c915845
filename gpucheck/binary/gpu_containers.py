"""Finds CUDA fatbins and HIP offload bundles by their magic."""

from collections.abc import Iterator

from gpucheck.binary import fatbin, hip_bundle
from gpucheck.binary.source import Damaged
from gpucheck.binary.window import Container, Window

_MAX_MATCHES = 50_000
_READERS = {
    fatbin.MAGIC: fatbin.read,
    hip_bundle.MAGIC: hip_bundle.read,
    hip_bundle.COMPRESSED_MAGIC: hip_bundle.read_compressed,
}


def containers(window: Window, start: int = 0) -> Iterator[Container]:
    """Each container with a target, from `start` on."""
    for _ in range(_MAX_MATCHES):
        hit = window.find(list(_READERS), start)
        if hit is None:
            return
        at, magic = hit
        # A magic also occurs by chance, and in the code of programs that read these formats.
        container, start = _READERS[magic](window, at) or (None, at + 1)
        if container and container.targets:
            yield container
    raise Damaged(f"it holds more than {_MAX_MATCHES:,} device code containers")
