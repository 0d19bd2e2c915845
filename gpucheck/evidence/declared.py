"""Needs that a package's own metadata declares or hints at."""

import re
from collections.abc import Iterator

from gpucheck.data import packages as tables
from gpucheck.evidence import labels
from gpucheck.model.gpu_code import CodeGroup, Target
from gpucheck.model.need import Need, NeedKind, Source
from gpucheck.model.package import Dependency, Package
from gpucheck.text import clip, dotted, numbers

_BUILD_FOLDER = re.compile(r"/(cu\d{3}|cuda\d+\.\d|rocm\d[\d.]*|cpu|xpu)(?=[/-])")
_CONDA_CUDA_LIBRARY = re.compile(
    r"cuda-(cudart|nvrtc|version)|cudatoolkit|pytorch-cuda|libcu(blas|fft|solver|sparse)|cudnn"
)


def declared_needs(package: Package) -> list[Need]:
    if tables.in_group(package.name, "not_gpu"):
        return []
    if tables.is_runtime(package.name, package.ecosystem):
        return [*_own_toolkit(package), *_virtual_packages(package)]
    found = [*_from_labels(package), *_from_requirements(package), *_virtual_packages(package)]
    return found + list(_hints(package))


def runtime_cuda(name: str, version: str) -> str | None:
    """The CUDA that a runtime package stands for, given as much of its version as is known."""
    label = labels.in_name(name)
    suffix = label[1] if label and label[0] is NeedKind.CUDA else None
    if tables.in_group(name, "toolkit_versioned"):
        own = dotted(numbers(version)[:2])
        return own if own and (not suffix or own.startswith(suffix)) else suffix or ""
    if tables.in_group(name, "major_versioned"):
        return version.partition(".")[0]
    return suffix or tables.unsuffixed_cuda(name)


def _own_toolkit(package: Package) -> Iterator[Need]:
    # Placeholders that only reserve a name have versions below any CUDA.
    if (cuda := runtime_cuda(package.name, package.version)) and numbers(cuda) >= (6,):
        yield Need(kind=NeedKind.CUDA, value=cuda, source=Source.METADATA, evidence=package.label)


def _from_labels(package: Package) -> Iterator[Need]:
    if label := labels.in_name(package.name):
        yield Need(kind=label[0], value=label[1], source=Source.NAME, evidence=f"the name {package.name}")
    local = package.version.partition("+")[2].lower()
    if label := labels.in_label(local):
        yield Need(kind=label[0], value=label[1], source=Source.METADATA, evidence=f"the version {package.version}")
    if label := labels.in_label(package.build):
        yield Need(kind=label[0], value=label[1], source=Source.METADATA, evidence=f"the build {package.build}")
    if releases := labels.torch_releases(local):
        version = " or ".join(map(dotted, releases))
        yield Need(
            kind=NeedKind.TORCH, value=version, source=Source.METADATA, evidence=f"the version {package.version}"
        )
    if abi := re.search(r"cxx11abi(true|false)", local):
        value = "new" if abi[1] == "true" else "old"
        yield Need(
            kind=NeedKind.TORCH_ABI, value=value, source=Source.METADATA, evidence=f"the version {package.version}"
        )
    # Vendors that rebuild a known package may say for what in its address alone.
    artifact = package.artifact
    if artifact and artifact.name.platforms and not artifact.is_local and tables.known(package.name):
        folder = _BUILD_FOLDER.search(artifact.url or "")
        if folder and (label := labels.in_label(folder[1])):
            yield Need(kind=label[0], value=label[1], source=Source.NAME, evidence=f"{folder[1]} in its address")


def _from_requirements(package: Package) -> Iterator[Need]:
    toolkits = [(cuda, d) for d in package.requires if (cuda := _required_cuda(package, d)) is not None]
    if toolkits:
        # The most exact one; of those, the toolkit itself before one of its libraries.
        cuda, dependency = max(toolkits, key=lambda pair: (len(numbers(pair[0])), "nvidia" not in pair[1].name))
        yield Need(kind=NeedKind.CUDA, value=cuda, source=Source.METADATA, evidence=str(dependency))
    for dependency in package.requires:
        if tables.in_group(dependency.name, "rocm_runtime"):
            version = dotted(dependency.admitted.series)
            yield Need(kind=NeedKind.ROCM, value=version, source=Source.METADATA, evidence=str(dependency))
    devices = {match[1] for d in package.requires if (match := re.search(r"-device-(gfx[0-9a-f]+)$", d.name))}
    if devices:
        yield Need(
            kind=NeedKind.GPU_CODE,
            value=" ".join(sorted(devices)),
            source=Source.METADATA,
            evidence="the device wheels that it requires",
            code=(CodeGroup(tuple(map(Target, sorted(devices)))),),
        )


def _required_cuda(package: Package, dependency: Dependency) -> str | None:
    name = dependency.name
    if package.ecosystem == "conda" and not _CONDA_CUDA_LIBRARY.fullmatch(name):
        return None
    if not tables.is_runtime(name, package.ecosystem):
        return None
    cuda = runtime_cuda(name, dotted(dependency.admitted.series))
    return cuda or "" if package.ecosystem == "conda" else cuda


def _virtual_packages(package: Package) -> Iterator[Need]:
    for dependency in package.requires + package.constrains:
        bound = dependency.admitted.lowest if dependency.name.startswith("__cuda") else ()
        if dependency.name == "__cuda" and bound:
            yield Need(kind=NeedKind.DRIVER, value=dotted(bound[:2]), source=Source.METADATA, evidence=str(dependency))
        if dependency.name == "__cuda_arch" and bound:
            arch = "sm_{}{}".format(*bound, 0)
            yield Need(kind=NeedKind.MIN_ARCH, value=arch, source=Source.METADATA, evidence=str(dependency))
    if package.depends_on("__cuda") or package.depends_on("__cuda_arch"):
        yield Need(kind=NeedKind.CUDA, source=Source.METADATA, evidence="it depends on __cuda")
        yield Need(kind=NeedKind.GPU, source=Source.METADATA, evidence="it depends on __cuda")


def _hints(package: Package) -> Iterator[Need]:
    def hint(kind: NeedKind, evidence: str, value: str = "") -> Need:
        return Need(kind=kind, value=value, source=Source.HINT, evidence=clip(evidence, 100))

    classifiers = [text for text in package.classifiers if text.startswith("Environment :: GPU :: NVIDIA CUDA")]
    versions = filter(None, (numbers(text.rpartition(":: ")[2]) for text in classifiers))
    if classifiers:
        yield hint(NeedKind.CUDA, "its classifiers", dotted(min(versions, default=())[:1]))
    for kind, pattern in ((NeedKind.CUDA, "cuda|cudnn|-gpu$"), (NeedKind.ROCM, "rocm")):
        if re.search(pattern, package.name):
            yield hint(kind, f"the name {package.name}")
        elif re.search(rf"\b(py)?{kind}\b", package.summary, re.IGNORECASE):
            yield hint(kind, f'its summary, "{package.summary}"')
