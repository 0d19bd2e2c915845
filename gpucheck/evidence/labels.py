"""Reads the CUDA, ROCm and torch versions that names and local versions spell."""

import re
from typing import NamedTuple

from gpucheck.data.packages import pytorch_index
from gpucheck.model.companion_needs import CxxAbi
from gpucheck.model.need import Backend, Runtime, Source
from gpucheck.text import dotted
from gpucheck.values import UNKNOWN_RELEASE, Release

CUDA_IN_NAME = re.compile(r"(?<=-)(cu|cuda)(\d{2,3})(x?)(?=-|$)")
_ROCM_IN_NAME = re.compile(r"(?<=-)rocm-?(\d+(?:-\d+)?)?(?=-|$)")
_CUDA_IN_LABEL = re.compile(r"(?:(?<![a-z])|(?<=git))cu(?:da)?[_-]?(\d{1,2}\.\d(?!\d)|\d{2,3})(?!\d)")
_ROCM_IN_LABEL = re.compile(r"(?<![a-z])(?:rocm|hip)(?:sdk)?[_-]?(\d{1,3}(?:\.\d{1,2}){0,2})?")
_TORCH_IN_LABEL = re.compile(r"(torch|(?<![a-z])py?t)[._-]?(?:([12])\.(\d{1,2})(?!\d)|([12])(\d{1,3})(?!\d))")
_LAST_TORCH_MINOR, _LAST_TORCH_PATCH = 19, 2  # past these, digits are not read that way


class Label(NamedTuple):
    """A runtime and its version, as a name or a label spells them."""

    runtime: Runtime
    version: Release = UNKNOWN_RELEASE

    def as_need(self, source: Source, evidence: str) -> Backend:
        return Backend(runtime=self.runtime, version=self.version, source=source, evidence=evidence)


def cuda_version(digits: str) -> Release:
    """`12` is a major, `92` is 9.2 and `128` is 12.8. Digits that can be no CUDA give an unknown release."""
    if "." in digits or (len(digits) == 2 and digits[0] == "1"):
        return Release.parse(digits)
    return Release(divmod(int(digits), 10)) if 60 <= int(digits) < 200 else UNKNOWN_RELEASE


def rocm_version(digits: str) -> Release:
    """`10` is a major, `60` is 6.0, `714` is 7.14 and `722` is 7.2.2."""
    if not digits.isdigit() or len(digits) == 1 or (len(digits) == 2 and digits[0] == "1"):
        return Release.parse(digits.replace("-", "."))
    if digits[0] == "1":
        return Release((int(digits[:2]), int(digits[2:])))
    if digits[:2] == "71" and digits[2:] > "1":
        return Release((7, int(digits[1:])))
    return Release(map(int, digits[:3]))


def in_name(name: str) -> Label | None:
    """A structured name: `cudf-cu12`, `cupy-cuda11x`, `jax-rocm7-plugin`, `jaxlib-rocm`."""
    if (match := CUDA_IN_NAME.search(name)) and (version := cuda_version(match[2])):
        return Label(Runtime.CUDA, version)
    if match := _ROCM_IN_NAME.search(name):
        return Label(Runtime.ROCM, rocm_version(match[1] or ""))
    if name.endswith("-xpu"):
        return Label(Runtime.XPU)
    return Label(Runtime.CUDA) if name.endswith("-cuda") else None


def in_label(label: str) -> Label | None:
    """A local version, a conda build string or a folder: `cu128`, `cuda12.4`, `rocm6.4`, `cpu`."""
    label = label.lower()
    if (match := _CUDA_IN_LABEL.search(label)) and (version := cuda_version(match[1])):
        return Label(Runtime.CUDA, version)
    if match := _ROCM_IN_LABEL.search(label):
        return Label(Runtime.ROCM, rocm_version(match[1] or ""))
    if plain := re.search(r"(?<![a-z])(cuda|xpu|cpu)(?![a-z])", label):
        return Label(Runtime(plain[1]))
    return None


def cxx_abi(label: str) -> CxxAbi | None:
    if "cxx11abitrue" in label:
        return "new"
    return "old" if "cxx11abifalse" in label else None


def torch_releases(label: str) -> tuple[Release, ...]:
    """The releases of torch that a local version may mean: `torch2.4`, `pt24` and `torch240` are all 2.4.

    `torch210` is 2.1.0 to some makers and 2.10 to others, so it gives both unless its CUDA settles that.
    """
    match = _TORCH_IN_LABEL.search(label)
    if match is None:
        return ()
    if match[2]:
        return (Release((int(match[2]), int(match[3]))),)
    major, digits = int(match[4]), match[5]
    readings = []
    if digits == str(int(digits)) and int(digits) <= _LAST_TORCH_MINOR:
        readings.append((major, int(digits)))
    omits_patch = bool(readings) and match[1] == "pt"  # as PyG's wheels do
    if digits[1:] and int(digits[-1]) <= _LAST_TORCH_PATCH and not omits_patch:
        readings.append((major, int(digits[:-1])))
    builds = pytorch_index()["builds"]
    with_this_cuda = [one for one in readings if any(build in label for build in builds.get(dotted(one), ()))]
    return tuple(map(Release, sorted(with_this_cuda or readings)))
