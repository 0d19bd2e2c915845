"""The images of NVIDIA, PyTorch and AMD."""

import re
from dataclasses import replace
from typing import Any

from gpucheck.data import distributions, system_packages
from gpucheck.data.system_packages import Described
from gpucheck.data.tables import table
from gpucheck.model.listed import ListedPackage
from gpucheck.model.systems.image import Image, ImagePython
from gpucheck.model.systems.image_families.plain import PATH
from gpucheck.model.systems.image_reference import Reference
from gpucheck.model.systems.start_requirements import of_cuda_image
from gpucheck.text import dotted, numbers

FLAVOURS = ("base", "runtime", "devel")
CUDA_TAG = re.compile(
    r"(?P<cuda>\d+\.\d+(\.\d+)?)-((?P<cudnn>cudnn\d*)-)?(?P<flavour>base|runtime|devel)-(?P<system>.+)"
)
PYTORCH_TAG = re.compile(
    r"(?P<torch>\d+\.\d+(\.\d+)?)-cuda(?P<cuda>\d+\.\d+)-cudnn(?P<cudnn>\d+)-(?P<flavour>runtime|devel)"
)
CONSTRAINTS = "/etc/pip/constraint.txt"
_DRIVER_FOLDERS = "/usr/local/nvidia/lib:/usr/local/nvidia/lib64"


def cuda(reference: Reference) -> Image | None:
    tag = CUDA_TAG.fullmatch(reference.tag)
    system = distributions.spelled_in(tag["system"]) if tag else None
    if tag is None or system is None:
        return None
    image = Image(reference="", distribution_name=system.name, variables=(("PATH", PATH),))
    cudnn = int(tag["cudnn"].removeprefix("cudnn") or 9) if tag["cudnn"] else None
    return with_toolkit(image, tag["cuda"], tag["flavour"], cudnn)


def with_toolkit(image: Image, version: str, flavour: str, cudnn: int | None = None) -> Image:
    """Return the image with what nvidia/cuda adds to its distribution."""
    release = numbers(version)[:2]
    included = FLAVOURS[: FLAVOURS.index(flavour) + 1]
    packages = [
        name.format(v=f"{release[0]}-{release[1]}") for one in included for name in table("images")["cuda"][one]
    ]
    if cudnn:
        dev = "-dev" if flavour == "devel" else ""
        packages.append(f"libcudnn9{dev}-cuda-{release[0]}" if cudnn == 9 else f"libcudnn{cudnn}{dev}")
    variables = dict(image.variables)
    variables |= {
        "PATH": f"/usr/local/nvidia/bin:/usr/local/cuda/bin:{variables['PATH']}",
        "LD_LIBRARY_PATH": f"{_DRIVER_FOLDERS}:/usr/local/cuda/lib64",
        "CUDA_VERSION": version,
        "NVIDIA_REQUIRE_CUDA": of_cuda_image(release),
        "NVIDIA_VISIBLE_DEVICES": "all",
        "NVIDIA_DRIVER_CAPABILITIES": "compute,utility",
    }
    return replace(
        image,
        cuda=dotted(release),
        packages=(*image.packages, *packages),
        variables=tuple(variables.items()),
        unknown_variables=(*image.unknown_variables, *table("images")["cuda"]["variables"]),
    )


def pytorch(reference: Reference) -> Image | None:
    facts, tag = table("images")["pytorch"], PYTORCH_TAG.fullmatch(reference.tag)
    row = _row_for(facts["releases"], tag["torch"]) if tag else None
    if tag is None or row is None:
        return None
    prefix, is_assumed = row.get("prefix", "/opt/conda"), row.get("is_assumed", False)
    is_conda = prefix != "/usr"
    packages = _torch_with_companions(tag["torch"], f"cu{tag['cuda'].replace('.', '')}") + _numpy(row)
    python = ImagePython(row["python"], prefix, is_assumed=is_assumed, packages=packages)
    runtime = _brought_by_torch(tag["cuda"], int(tag["cudnn"]))
    libraries = tuple(library for one in runtime for library in one.libraries)
    is_from_wheels = numbers(tag["torch"]) >= numbers(facts["wheels_from"])
    image = Image(
        reference="",
        distribution_name=row["distribution"],
        is_distribution_assumed=is_assumed,
        python=python._replace(kind="conda", channel=_channel_of_pytorch(tag["torch"])) if is_conda else python,
        packages=(*facts["packages"], *(() if is_conda else ("python3-pip", "python-is-python3"))),
        libraries=() if is_from_wheels else libraries,
        libraries_of_torch=libraries if is_from_wheels else (),
        doubtful_libraries=(
            *(stem for one in runtime for stem in one.maybe),
            *facts["maybe"],
            *(table("images")["conda"]["libraries"] if is_conda else ()),
        ),
        variables=(
            ("PATH", f"{prefix}/bin:{PATH}" if is_conda else PATH),
            ("LD_LIBRARY_PATH", _DRIVER_FOLDERS),
            ("PYTORCH_VERSION", tag["torch"]),
        ),
        folder="/workspace",
    )
    return with_toolkit(image, tag["cuda"], "devel") if tag["flavour"] == "devel" else image


def ngc(reference: Reference) -> Image | None:
    """NVIDIA's monthly images. Those of one month share their system and toolkit."""
    facts, tag = table("images")["ngc"], re.fullmatch(r"(\d\d\.\d\d)(-tf\d)?-py3(-\w+)?", reference.tag)
    row = _row_for(facts["releases"], tag[1]) if tag else None
    if tag is None or row is None or tag[3] == "-igpu":
        return None
    month, is_newer = tag[1], numbers(tag[1]) > numbers(facts["last"])
    is_assumed = is_newer or row.get("is_assumed", False)
    own_builds = (
        ListedPackage(name, f"{row[name]}+nv{month}", built_for=f"cuda{row['cuda']}")
        for name in ("torch", "torchvision")
    )
    has_torch = reference.last_name == "pytorch"
    packages = (*own_builds, *_numpy(row)) if has_torch else ()
    image = Image(
        reference="",
        distribution_name=row["distribution"],
        is_distribution_assumed=is_assumed,
        python=ImagePython(row["python"], "/usr", is_assumed=is_assumed, packages=packages),
        has_other_contents=True,
        variables=(("PATH", PATH),),
        unknown_variables=("TORCH_CUDA_ARCH_LIST",) if has_torch else (),
        has_other_variables=True,
        folder="/workspace",
        assumption=f"it is like {facts['last']}, the last in the table" if is_newer else None,
    )
    image = with_toolkit(image, row["cuda"], "devel", row["cudnn"])
    variables = dict(image.variables) | facts["variables"]
    if has_torch and numbers(month) >= numbers(facts["constraints_from"]):
        variables["PIP_CONSTRAINT"] = CONSTRAINTS
    return replace(image, variables=tuple(variables.items()))


def rocm(reference: Reference) -> Image | None:
    system = distributions.spelled_in(f"{reference.last_name} {reference.tag}")
    release = re.match(r"(?:rocm)?(\d+\.\d+(\.\d+)?)", reference.tag)
    if system is None or release is None:
        return None
    image = Image(
        reference="",
        distribution_name=system.name,
        rocm=release[1],
        packages=("rocm-dev", "python3-pip"),
        variables=(("PATH", PATH),),
        has_other_variables=True,
    )
    if reference.last_name != "pytorch":
        return image
    named = re.search(r"_py(3\.\d+)_pytorch_(?:release[_-])?(\d+\.\d+\.\d+)", reference.tag)
    if named is None:
        return None
    packages = _torch_with_companions(named[2], f"rocm{dotted(numbers(release[1])[:2])}")
    python = ImagePython(named[1], "/opt/venv", "virtual", packages=packages)
    if numbers(release[1]) < (7,):
        python = python._replace(prefix=f"/opt/conda/envs/py_{named[1]}", kind="conda", channel="defaults")
    path = f"{python.prefix}/bin:/opt/rocm/bin:{PATH}"
    return replace(
        image, python=python, has_other_contents=True, variables=(("PATH", path), ("ROCM_PATH", "/opt/rocm"))
    )


def _torch_with_companions(version: str, label: str) -> tuple[ListedPackage, ...]:
    major, minor, patch = (*numbers(version), 0)[:3]
    versions = {"torch": f"{major}.{minor}.{patch}"}
    if major == 2:
        # torchvision's patch was one ahead of torch's in 2.0.
        versions["torchvision"] = f"0.{minor + 15}.{patch + (minor == 0)}"
    if major == 2 and minor <= 11:
        versions["torchaudio"] = f"2.{minor}.{patch + (minor == 0)}"
    return tuple(ListedPackage(name, f"{release}+{label}") for name, release in versions.items())


def _channel_of_pytorch(release: str) -> str:
    is_miniforge = numbers(release) >= numbers(table("images")["pytorch"]["miniforge_from"])
    return "conda-forge" if is_miniforge else "defaults"


def _numpy(row: dict[str, Any]) -> tuple[ListedPackage, ...]:
    """Where it is NumPy 1, a later `pip install numpy` must not be taken to bring NumPy 2."""
    return (ListedPackage("numpy", row["numpy"]),) if "numpy" in row else ()


def _brought_by_torch(toolkit: str, cudnn: int) -> list[Described]:
    """NVIDIA's libraries in the image's Python environment. They stay when torch is replaced."""
    major, minor = numbers(toolkit)
    names = [f"{component}-{major}-{minor}" for component in table("images")["pytorch"]["components"]]
    names += ["libnccl2", f"libcudnn9-cuda-{major}" if cudnn == 9 else f"libcudnn{cudnn}"]
    return [found for name in names if (found := system_packages.described(name, "apt")) is not None]


def _row_for(rows: dict[str, dict[str, Any]], release: str) -> dict[str, Any] | None:
    return next((row for start, row in reversed(rows.items()) if numbers(start) <= numbers(release)), None)
