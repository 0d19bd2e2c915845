"""Walks a setup.py in the world of one build, and says what it came to."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from gpucheck.model.machine import Machine
from gpucheck.model.need import Runtime
from gpucheck.model.source_build import BuildTorch
from gpucheck.model.toolchain import NO_NVCC
from gpucheck.rules.builds.setup_py.statements import Walk
from gpucheck.rules.builds.setup_py.values import UNKNOWN, Defined, Imported, item
from gpucheck.rules.builds.setup_py.world import HELPERS, TOOLKIT, Extension, Raised, World
from gpucheck.syntax import parse_python
from gpucheck.text import dotted
from gpucheck.values import Release

_SYSTEMS = {"linux": ("linux", "Linux"), "windows": ("win32", "Windows"), "macos": ("darwin", "Darwin")}
_CAPITALS = re.compile(r"""["']([A-Z][A-Z0-9_]+)["']""")
# A machine's own set-up may well have these, whatever is recorded of it.
_PLACES = re.compile(r"HOME|PATH|ROOT|DIR|PREFIX|^CC$|^CXX$")


class Surroundings(NamedTuple):
    """What a script can ask about. Throughout, None is unknown."""

    machine: Machine
    variables: Mapping[str, str | None]
    has_torch: bool | None
    torch: BuildTorch | None
    nvcc: Release | None  # in CUDA_HOME
    has_cuda_home: bool | None


class Trace(NamedTuple):
    """What a script would do, as far as that can be told."""

    stop: Raised | None = None  # where it surely raises
    extensions: tuple[Extension, ...] = ()  # those that it may describe
    is_complete: bool = False  # It builds no other extension than these.
    arch_list: Any = UNKNOWN  # TORCH_CUDA_ARCH_LIST, as the script leaves it
    wheel: str = ""  # the prebuilt one that it tries first, with `*` for what is unknown
    calls_nvcc_itself: bool = False  # surely, and not through torch

    @property
    def cuda_extensions(self) -> list[Extension]:
        return [one for one in self.extensions if one.is_cuda]


def variables_named(text: str) -> list[str]:
    return list(dict.fromkeys(_CAPITALS.findall(text)))


def trace(text: str, around: Surroundings) -> Trace:
    tree = _parsed(text)
    if tree is None:
        return Trace()
    world = _world(text, around)
    walk, stop, wheel = Walk(world), None, ""
    try:
        walk.block(tree.body)
    except Raised as raised:
        stop = None if world.has_called_setup or (raised.kind == "SystemExit" and not raised.message) else raised
    except Exception:  # GaveUp, RecursionError, or a `return` outside a function
        return Trace(extensions=tuple(world.extensions))
    if _downloads_a_wheel(text):
        wheel = "*.whl"
        with suppress(Exception):
            wheel = _wheel_name(walk, around) or wheel
    arch_list = item(world.facts["os.environ"], "TORCH_CUDA_ARCH_LIST", "")
    return Trace(stop, tuple(world.extensions), world.lists_all_extensions, arch_list, wheel, world.calls_nvcc_itself)


@lru_cache(maxsize=8)
def _parsed(text: str) -> ast.Module | None:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return parse_python(text) if text else None
    return None


def _world(text: str, around: Surroundings) -> World:
    machine, platform = around.machine, around.machine.platform
    environ = {name: UNKNOWN for name in variables_named(text) if _PLACES.search(name)}
    environ |= {name: UNKNOWN if value is None else value for name, value in around.variables.items()}
    sys_platform, system = _SYSTEMS.get(platform.os, (UNKNOWN, UNKNOWN))
    cpu = "AMD64" if platform.tag == "win_amd64" else platform.cpu
    major, minor = (*machine.python.version, 0)[:2]
    facts = {
        "os.environ": environ,
        "os.name": "nt" if platform.os == "windows" else "posix",
        "sys.platform": sys_platform,
        "sys.version_info.major": major,
        "sys.version_info.minor": minor,
        "uname.machine": cpu,
        **_torch_facts(around),
    }
    answers = {
        "platform.system": system,
        "platform.machine": cpu,
        "platform.uname": Imported("uname"),
        "torch.cuda.is_available": _sees_gpu(around),
        "which nvcc": None if machine.tools is not None and "nvcc" not in machine.tools and around.nvcc else UNKNOWN,
    }
    nvcc = around.nvcc
    banner = f"Cuda compilation tools, release {nvcc}, V{nvcc}.0" if nvcc else UNKNOWN
    return World(facts, answers, (major, minor, UNKNOWN), None if nvcc == NO_NVCC else banner, around.has_torch)


def _torch_facts(around: Surroundings) -> dict[str, Any]:
    torch = around.torch or BuildTorch("")
    may_be_rocm = torch.runtime is Runtime.ROCM or (torch.runtime is None and bool(around.machine.gpus_of("amd")))
    hip = dotted((*torch.runtime_version, 0, 0)[:3]) if torch.runtime is Runtime.ROCM else UNKNOWN
    cuda = str(torch.cuda.series) if len(torch.cuda) > 1 else UNKNOWN
    has_no_cuda = torch.runtime not in (None, Runtime.CUDA)
    has_home = False if has_no_cuda else around.has_cuda_home
    return {
        "torch.__version__": torch.version or UNKNOWN,
        "torch.version.cuda": None if has_no_cuda else cuda,
        "torch.version.hip": hip if may_be_rocm else None,
        "torch._C._GLIBCXX_USE_CXX11_ABI": torch.abi == "new" if torch.abi else UNKNOWN,
        f"{HELPERS}.CUDA_HOME": {True: TOOLKIT, False: None, None: UNKNOWN}[has_home],
        f"{HELPERS}.IS_HIP_EXTENSION": UNKNOWN if may_be_rocm and not torch.runtime else may_be_rocm,
    }


def _sees_gpu(around: Surroundings) -> Any:
    """What `torch.cuda.is_available()` would say."""
    machine, runtime = around.machine, around.torch and around.torch.runtime
    if runtime is Runtime.CPU or (machine.gpus is not None and not machine.cards and not machine.gpus_of("nvidia")):
        return False
    works = bool(machine.working_gpus_of("nvidia"))
    is_driver_old = around.torch is not None and machine.cuda and machine.cuda_release[:1] < around.torch.cuda[:1]
    is_hidden = "CUDA_VISIBLE_DEVICES" in around.variables
    return True if runtime is Runtime.CUDA and works and not is_driver_old and not is_hidden else UNKNOWN


def _downloads_a_wheel(text: str) -> bool:
    return all(re.search(sign, text) for sign in (r"bdist_wheel", r"\.whl", r"urlretrieve|urlopen|requests\.get"))


def _wheel_name(walk: Walk, around: Surroundings) -> str | None:
    """Call the function that spells the name of a wheel, and take the first such name that it comes to."""
    torch = around.torch
    if torch and len(torch.cuda) == 1:  # The major is all that these names hold.
        walk.world.facts["torch.version.cuda"] = f"{torch.cuda}.0"
    for function in list(walk.scope.values()):
        if isinstance(function, Defined) and isinstance(function.node, ast.FunctionDef) and not function.node.args.args:
            if ".whl" in ast.unparse(function.node):
                walk.wheel_names.clear()
                walk.call(function, [], {})
                return walk.wheel_names[0] if len(walk.wheel_names) == 1 else None
    return None
