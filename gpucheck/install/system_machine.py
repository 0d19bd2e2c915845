"""The machine as a program finds it inside an image, or on a host to which packages were added."""

import re
from collections.abc import Iterable
from dataclasses import replace

from gpucheck.data import system_packages
from gpucheck.model.machine import Machine, Place, Platform
from gpucheck.model.systems import start_requirements
from gpucheck.model.systems.image import Image
from gpucheck.model.systems.system import System
from gpucheck.model.systems.system_contents import Contents, contents
from gpucheck.model.toolchain import NO_NVCC, Compiler, Toolchain
from gpucheck.text import numbers
from gpucheck.values import Release

# What lies in these came with the image or with its packages. Any other folder may hold libraries that were copied in.
_ACCOUNTED_FOLDER = re.compile(r"/usr/local/(cuda[\d.-]*|nvidia)(/.*)?|(/usr)?/lib(64|/\w+-linux-\w+)?|/usr/local/lib")
_IN_SITE_PACKAGES = re.compile(r".*?(/python(?P<python>3\.\d+))?/(site|dist)-packages(?P<folder>/.+)")
_OF_CONDA = re.compile(r".*(conda|forge|mamba)\d?(/envs/[^/]+)?/lib")


def as_machine(system: System, host: Machine, *, is_building: bool = False) -> Machine:
    """Return the machine as a program on this system finds it. Its Python stays that of `host`."""
    if system.image is None:
        return _with_additions(host, system)
    image, held = system.image, contents(system.image, system.changes)
    is_open = system.has_unknown_libraries or image.has_other_contents or bool(held.unknown_packages)
    platform = _platform(image, host)
    follows_platform = platform == host.platform and _is_open_to_options(image)
    decided_by_image = {"rocm"} if follows_platform else {"rocm", "platform"}
    machine = Machine(
        python=host.python,
        platform=platform,
        name=host.name,
        given=host.given - decided_by_image,
        assumed=frozenset() if image.arch else host.assumed & {"cpu"},
        image=image.reference,
        package_manager=image.package_manager,
        rocm=image.rocm or _rocm(held.packages),
        tools=None if is_open else system_packages.tools_of(held.packages),
        toolchain=_toolchain(image, held, is_open=is_open),
    )
    if "rocm" in host.given and machine.rocm is None and (is_open or held.is_open):
        machine = replace(machine, rocm=host.rocm, given=machine.given | {"rocm"})
    machine = _with_libraries(machine, system, image, held, is_open=is_open)
    return replace(machine, gpus=()) if is_building else _with_compat(_with_gpus_of(host, machine), held)


def _with_additions(host: Machine, system: System) -> Machine:
    """What is removed from a host is not followed."""
    if not system.changes:
        return replace(host, has_unknown_libraries=True) if system.has_unknown_libraries else host
    held = contents(None, system.changes)
    is_open = system.has_unknown_libraries or bool(held.unknown_packages)
    added = set(system_packages.tools_of(held.packages)) - set(host.tools or ())
    changes_compilers = any(re.match(r"cuda-nvcc|(gcc|g\+\+)-\d", name) for one in system.changes for name in one.names)
    if is_open or added or changes_compilers:
        tools = None if is_open or host.tools is None else (*host.tools, *sorted(added))
        host = replace(host, tools=tools, toolchain=None, detect_toolchain=None)
    return replace(
        host,
        libraries=(host.libraries or frozenset()) | held.libraries,
        doubtful_libraries=held.doubtful,
        has_unknown_libraries=is_open or held.is_open or host.libraries is None or system.changes[0].manager != "apt",
    )


def _is_open_to_options(image: Image) -> bool:
    """Whether `--platform` may say which libc the image has, since its name does not."""
    return image.distribution is None or image.is_distribution_assumed


def _platform(image: Image, host: Machine) -> Platform:
    """A macOS or Windows host builds Linux images for its own CPU."""
    arch, distribution = image.arch or host.platform.arch, image.distribution
    if _is_open_to_options(image) and "platform" in host.given and host.platform.libc:
        return replace(host.platform, arch=arch)
    if distribution is None:
        return Platform(os="linux", arch=arch)
    return Platform(os="linux", arch=arch, libc=distribution.libc_name, version=numbers(distribution.libc))


def _with_gpus_of(host: Machine, machine: Machine) -> Machine:
    """Docker on Windows runs in WSL, and Apple's GPU is not passed on."""
    gpus = None if host.gpus is None else tuple(gpu for gpu in host.gpus if gpu.vendor != "apple")
    is_wsl = host.wsl or host.platform.os == "windows"
    return replace(
        machine, gpus=gpus, cuda=host.cuda, driver=host.driver, jetson=host.jetson, wsl=is_wsl, remarks=host.remarks
    )


def _with_compat(machine: Machine, held: Contents) -> Machine:
    """cuda-compat holds a newer libcuda, which works on some older branches of the driver, on data-centre cards."""
    release, gpus = max(_releases("cuda-compat", held.packages), default=None), machine.working_gpus_of("nvidia")
    if release is None or not gpus or not machine.cuda or release <= machine.cuda_release:
        return machine
    is_served = start_requirements.driver_branch(machine) in start_requirements.older_branches(release)
    if not is_served or machine.is_jetson or machine.wsl:
        return machine
    markets = set(map(start_requirements.market_of, gpus))
    if markets != {"data_centre"}:
        ending = "; name the card if it is one" if markets <= {None, "data_centre"} else ""
        remark = f"The image's cuda-compat lifts the driver to CUDA {release} only on a data-centre card{ending}."
        return replace(machine, remarks=(*machine.remarks, remark))
    remark = f"The image's cuda-compat lifts the driver from CUDA {machine.cuda} to {release} on this data-centre card."
    return replace(machine, cuda=str(release), cuda_of_driver=machine.cuda, remarks=(*machine.remarks, remark))


def _with_libraries(machine: Machine, system: System, image: Image, held: Contents, *, is_open: bool) -> Machine:
    distribution = image.distribution
    is_recorded = distribution is not None and bool(distribution.like) and not distribution.is_roughly_known
    doubtful = {*held.doubtful, *image.doubtful_libraries, *(() if is_recorded else system_packages.often_there())}
    folders = [folder.rstrip("/") for folder in dict(system.variables).get("LD_LIBRARY_PATH", "").split(":") if folder]
    in_environment = [_in_environment(folder, machine) for folder in folders if not _ACCOUNTED_FOLDER.fullmatch(folder)]
    library_path = tuple(filter(None, in_environment))
    has_nvidia_wheels_on_path = any("/nvidia/" in folder for folder in library_path)
    return replace(
        machine,
        libraries=held.libraries.union(image.libraries, image.libraries_of_torch if has_nvidia_wheels_on_path else ()),
        libraries_of_torch=frozenset(image.libraries_of_torch),
        all_libraries=is_recorded,
        doubtful_libraries=frozenset(doubtful),
        has_unknown_libraries=is_open or held.is_open or None in in_environment,
        library_path=library_path,
        symbol_versions=_cxx_runtime(system, image),
    )


def _cxx_runtime(system: System, image: Image) -> dict[str, str]:
    """Return the symbol versions of the libstdc++ that Python would load, as far as they are known."""
    may_have_newer = system.has_unknown_libraries or any(change.adds_repository for change in system.changes)
    has_condas = image.python is not None and image.python.kind == "conda"
    if image.distribution is None or _is_open_to_options(image) or may_have_newer or has_condas:
        return {}
    versions = {"GLIBCXX": image.distribution.glibcxx, "CXXABI": image.distribution.cxxabi}
    return {family: version for family, version in versions.items() if version}


def _in_environment(folder: str, machine: Machine) -> str | None:
    """Return where the loader's model has a folder of the Python environment. Any other folder gives None.

    The site-packages of another release of Python holds nothing, and gives an empty text.
    """
    if inside := _IN_SITE_PACKAGES.fullmatch(folder):
        if inside["python"] and numbers(inside["python"]) != machine.python.version[:2]:
            return ""
        return None if re.search(r"\$|\.\.", inside["folder"]) else Place().site + inside["folder"]
    return f"{Place().prefix}/lib" if _OF_CONDA.fullmatch(folder) else None


def _toolchain(image: Image, held: Contents, *, is_open: bool) -> Toolchain:
    """With a second compiler installed, the one that a build calls is not known."""
    toolkits = _releases("cuda-nvcc", held.packages)
    tools = system_packages.tools_of(held.packages)
    untold_nvcc = None if is_open or "nvcc" in tools else NO_NVCC
    nvcc = toolkits[0] if len(toolkits) == 1 else untold_nvcc
    version = image.distribution.gcc if image.distribution and not image.is_distribution_assumed else None
    others = {name for name in held.packages if re.fullmatch(r"(gcc|g\+\+)-\d+|clang.*", name)}
    others -= {f"gcc-{version}", f"g++-{version}"}
    gcc = Compiler("gcc", Release.parse(version)) if version and not others and not held.unknown_packages else None
    has_folder = bool(toolkits or _releases("cuda-cudart", held.packages))
    return Toolchain(
        cuda_home="/usr/local/cuda" if has_folder and nvcc == NO_NVCC else None,
        nvcc=nvcc,
        cc=gcc if "cc" in tools else None,
        cxx=gcc if "c++" in tools else None,
    )


def _releases(component: str, packages: Iterable[str]) -> list[Release]:
    found = (re.fullmatch(rf"{component}-(\d+)-(\d+)", name) for name in packages)
    return [Release((int(match[1]), int(match[2]))) for match in found if match]


def _rocm(packages: Iterable[str]) -> str | None:
    """A package such as rocm-dev6.2.0 names its release."""
    found = (re.fullmatch(r"rocm[a-z-]*(\d+\.\d+)[\d.]*", name) for name in packages)
    return max((match[1] for match in found if match), default=None)
