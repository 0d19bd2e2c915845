"""The runtime that a package's libraries are built for, such as CUDA 12.8."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from gpucheck.binary import naming
from gpucheck.data import cuda, libraries
from gpucheck.evidence import labels
from gpucheck.model.binary import Library
from gpucheck.model.need import (
    Backend,
    Runtime,
    Source,
)
from gpucheck.values import UNKNOWN_RELEASE, Release, Soname


def backend_of(members: Sequence[Library], main: Library | None, bundled: Sequence[Library]) -> Backend | None:
    """What the libraries are built for: by their device code, what they load, or else what the wheel bundles."""
    found = list(_linked_backends(sorted(members, key=lambda library: (library is not main, -library.size))))
    if main:
        compiled = _compiled_for(main)
        found = [need for need in found if need.runtime is compiled.runtime]
        linked = next((need for need in found if need.version), None)
        # Old hand-written PTX says little of the toolkit, so a linked runtime overrules it.
        if linked is None or compiled.version.is_within(linked.version):
            found.insert(0, compiled)
    found += _bundled_backends(bundled)
    return max(found, key=lambda need: bool(need.version), default=None)


def alternatives_by_runtime(own: Sequence[Library]) -> dict[str, str]:
    """Libraries for different runtimes cannot share a process, so they are alternatives whatever their names."""
    runtimes = {
        library.path: f"{need.runtime}{need.version.major}"
        for library in own
        for need in _linked_backends([library])
        if need.version
    }
    return runtimes if len(set(runtimes.values())) > 1 else {}


def _linked_backends(members: Iterable[Library]) -> Iterator[Backend]:
    for library in members:
        for name in library.needed:
            if label := _runtime_of(Soname.parse(name)):
                yield label.as_need(Source.BINARY, f"{library.path} loads {name}")


def _bundled_backends(bundled: Iterable[Library]) -> Iterator[Backend]:
    for library in bundled:
        if naming.is_vendor(library.path) and (label := _runtime_of(Soname.parse(library.basename))):
            yield label.as_need(Source.BINARY, f"it bundles {library.basename}")


@lru_cache(maxsize=4096)
def _runtime_of(soname: Soname) -> labels.Label | None:
    """The runtime that a vendor's library belongs to."""
    name, major = soname.name, soname.major
    if libraries.belongs(name, "versioned_as_cuda") and major:
        # Up to CUDA 10 the soname of the runtime has the minor too.
        with_minor = Release.parse(name.partition(".so.")[2]).series if major <= 10 else None
        by_major = labels.cuda_version(str(major)) if major > 20 else Release((major,))
        return labels.Label(Runtime.CUDA, with_minor or by_major)
    if libraries.belongs(name, "hip"):
        return labels.Label(Runtime.ROCM, Release((major,)) if major else UNKNOWN_RELEASE)
    if libraries.belongs(name, "xpu"):
        return labels.Label(Runtime.XPU)
    if libraries.belongs(name, "cuda") or soname.stem in ("libcuda", "libnvcuda"):
        return labels.Label(Runtime.CUDA)
    return None


def _compiled_for(library: Library) -> Backend:
    targets = [target for group in library.code for target in group.targets]
    label = labels.Label(Runtime.ROCM)
    if any(target.arch.capability for target in targets):
        by_ptx = cuda.toolkit_of(max(target.isa for target in targets)) or ()
        label = labels.Label(Runtime.CUDA, Release.parse(library.toolkit) or Release(by_ptx))
    return replace(label.as_need(Source.BINARY, library.path), sampled=not library.complete)
