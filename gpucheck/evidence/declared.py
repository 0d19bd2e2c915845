"""Needs that a package's own metadata declares or hints at."""

import re
from collections.abc import Iterator

from gpucheck.data import packages as tables
from gpucheck.evidence import labels
from gpucheck.model.companion_needs import TorchAbi, TorchRelease
from gpucheck.model.need import Backend, DriverFloor, MinArch, Need, RequiresGpu, Runtime, Source
from gpucheck.model.package import Dependency, Package
from gpucheck.text import clip
from gpucheck.values import UNKNOWN_RELEASE, GpuArch, Release

_BUILD_FOLDER = re.compile(r"/(cu\d{3}|cuda\d+\.\d|rocm\d[\d.]*|cpu|xpu)(?=[/-])")
_CONDA_CUDA_LIBRARY = re.compile(
    r"cuda-(cudart|nvrtc|version)|cudatoolkit|pytorch-cuda|libcu(blas|fft|solver|sparse)|cudnn"
)
_OLDEST_CUDA = (6,)  # Placeholders that only reserve a name have versions below this.


def declared_needs(package: Package) -> list[Need]:
    if tables.in_group(package.name, "not_gpu"):
        return []
    if package.is_runtime:
        return [*_own_toolkit(package), *_virtual_packages(package)]
    return [
        *_from_name_and_version(package),
        *_from_address(package),
        *_from_requirements(package),
        *_virtual_packages(package),
        *_hints(package),
    ]


def runtime_cuda(name: str, version: Release) -> Release | None:
    """The CUDA that a runtime package stands for, given as much of its version as is known.

    It is empty where the package stands for a CUDA and does not show which, and None where it stands for none.
    """
    label = labels.in_name(name)
    in_name = label.version if label and label.runtime is Runtime.CUDA else None
    if tables.in_group(name, "toolkit_versioned"):
        return version.series if version and version.is_within(in_name or ()) else in_name or UNKNOWN_RELEASE
    if tables.in_group(name, "major_versioned"):
        return Release(version[:1])
    return in_name or tables.unsuffixed_cuda(name)


def cuda_of_extras(package: Package) -> Backend | None:
    """The one CUDA major whose wheels the package's extras would bring."""
    offered = ((extra, _required_cuda(package, wheel)) for extra, wheels in package.offers.items() for wheel in wheels)
    extras = {cuda[:1]: extra for extra, cuda in offered if cuda}
    if len(extras) != 1:
        return None
    major, extra = extras.popitem()
    return _cuda(Release(major), f"the requirements of its extra {extra}")


def _cuda(version: Release, evidence: str) -> Backend:
    return Backend(runtime=Runtime.CUDA, version=version, source=Source.METADATA, evidence=evidence)


def _own_toolkit(package: Package) -> Iterator[Need]:
    if (cuda := runtime_cuda(package.name, package.release)) and cuda >= _OLDEST_CUDA:
        yield _cuda(cuda, package.label)


def _from_name_and_version(package: Package) -> Iterator[Need]:
    local, in_version = package.local_label, f"the version {package.version}"
    if label := labels.in_name(package.name):
        yield label.as_need(Source.NAME, f"the name {package.name}")
    if label := labels.in_label(local):
        yield label.as_need(Source.METADATA, in_version)
    if label := labels.in_label(package.build):
        yield label.as_need(Source.METADATA, f"the build {package.build}")
    if readings := labels.torch_releases(local):
        yield TorchRelease(readings=readings, source=Source.METADATA, evidence=in_version)
    if abi := labels.cxx_abi(local):
        yield TorchAbi(abi=abi, source=Source.METADATA, evidence=in_version)


def _from_address(package: Package) -> Iterator[Need]:
    """Vendors that rebuild a known package may say for what in its address alone."""
    artifact = package.artifact
    if artifact and artifact.name.platforms and not artifact.is_local and tables.known(package.name):
        folder = _BUILD_FOLDER.search(artifact.url or "")
        if folder and (label := labels.in_label(folder[1])):
            yield label.as_need(Source.NAME, f"its URL has {folder[1]} in the path")


def _from_requirements(package: Package) -> Iterator[Need]:
    toolkits = [(cuda, d) for d in package.requires if (cuda := _required_cuda(package, d)) is not None]
    if toolkits:
        # The most exact one; of those, the toolkit itself before one of its libraries.
        cuda, dependency = max(toolkits, key=lambda pair: (len(pair[0]), "nvidia" not in pair[1].name))
        yield _cuda(cuda, f"it requires {dependency}")
    for dependency in package.requires:
        if tables.in_group(dependency.name, "rocm_runtime"):
            version = dependency.admitted.series
            evidence = f"it requires {dependency}"
            yield Backend(runtime=Runtime.ROCM, version=version, source=Source.METADATA, evidence=evidence)


def _required_cuda(package: Package, dependency: Dependency) -> Release | None:
    if not tables.is_runtime(dependency.name, package.ecosystem):
        return None
    if package.ecosystem == "pypi":
        return runtime_cuda(dependency.name, dependency.admitted.series)
    if _CONDA_CUDA_LIBRARY.fullmatch(dependency.name):
        return runtime_cuda(dependency.name, dependency.admitted.series) or UNKNOWN_RELEASE
    return None


def _virtual_packages(package: Package) -> Iterator[Need]:
    """conda's `__cuda` stands for the driver, and `__cuda_arch` for the GPU."""
    for dependency in package.requires + package.constrains:
        if dependency.name == "__cuda" and (lowest := dependency.admitted.lowest):
            yield DriverFloor(cuda=lowest.series, source=Source.METADATA, evidence=f"it requires {dependency}")
        if dependency.name == "__cuda_arch" and (lowest := dependency.admitted.lowest):
            arch = GpuArch.parse("sm_{}{}".format(*lowest, 0))
            yield MinArch(arch=arch, source=Source.METADATA, evidence=f"it requires {dependency}")
    if package.depends_on("__cuda") or package.depends_on("__cuda_arch"):
        yield _cuda(UNKNOWN_RELEASE, "it depends on __cuda")
        yield RequiresGpu(source=Source.METADATA, evidence="it depends on __cuda")


def _hints(package: Package) -> Iterator[Need]:
    def hint(runtime: Runtime, evidence: str, version: Release = UNKNOWN_RELEASE) -> Need:
        return Backend(runtime=runtime, version=version, source=Source.HINT, evidence=clip(evidence, 100))

    if classifiers := [text for text in package.classifiers if text.startswith("Environment :: GPU :: NVIDIA CUDA")]:
        versions = filter(None, (Release.parse(text.rpartition(":: ")[2]) for text in classifiers))
        yield hint(Runtime.CUDA, "its classifiers", Release(min(versions, default=UNKNOWN_RELEASE)[:1]))
    for runtime, pattern in ((Runtime.CUDA, "cuda|cudnn|-gpu$"), (Runtime.ROCM, "rocm")):
        if re.search(pattern, package.name):
            yield hint(runtime, f"the name {package.name}")
        elif re.search(rf"\b(py)?{runtime}\b", package.summary, re.IGNORECASE):
            yield hint(runtime, f'its summary, "{package.summary}"')
