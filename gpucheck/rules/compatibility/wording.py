"""Words what a file is built for, and how that misses a machine."""

from packaging.tags import Tag

from gpucheck.model.artifact import Artifact, FileName
from gpucheck.model.finding import Code
from gpucheck.model.mismatch import Aspect, Mismatch
from gpucheck.model.platforms import parse_platform
from gpucheck.rules.compatibility.tags import IMPLEMENTATIONS, interpreter_of, oldest_system
from gpucheck.text import dotted, listed

CODES = {
    Aspect.PYTHON_VERSION: Code.PYTHON_VERSION,
    Aspect.PYTHON_ABI: Code.PYTHON_ABI,
    Aspect.OS: Code.OS,
    Aspect.CPU: Code.CPU_ARCH,
    Aspect.LIBC: Code.LIBC,
    Aspect.FORMAT: Code.LEGACY_FORMAT,
    Aspect.GPU: Code.NO_GPU,
    Aspect.GPU_ARCH: Code.GPU_ARCH,
    Aspect.DRIVER: Code.CONFLICT,
}


def built_for(mismatch: Mismatch) -> str:
    """conda, pixi, uv and images bring a Python of their own, so that is the environment's and not the machine's."""
    needs = f"Python {mismatch.needs}" if mismatch.aspect is Aspect.PYTHON_VERSION else mismatch.needs
    holder = "environment" if mismatch.aspect in (Aspect.PYTHON_VERSION, Aspect.PYTHON_ABI) else "machine"
    return f"It is built for {needs}, and the {holder} has {mismatch.has}."


def describe_python(artifact: Artifact) -> str:
    """Return the Pythons that a file is for, in a few words."""
    if artifact.name.python:
        return dotted(artifact.name.python)
    tags = sorted(artifact.name.tags, key=str)
    if compiled := [tag for tag in tags if interpreter_of(tag).family != "py"]:
        return listed(map(_python_of, compiled), last="or")
    if tags and all(tag.interpreter.startswith("py2") for tag in tags):
        return "2"
    return artifact.requires_python or "any"


def _python_of(tag: Tag) -> str:
    family, version = interpreter_of(tag)
    text = dotted(version) if family == "cp" else f"{IMPLEMENTATIONS.get(family, family)} {dotted(version)}"
    if tag.abi.startswith("abi3"):
        return f"{text}+"
    return f"{text}t" if tag.abi.endswith("t") else text


def describe_platform(name: FileName) -> str:
    """Return the least demanding platform that a file is for, in a few words."""
    tag = min(name.platforms, key=lambda tag: (oldest_system(tag), tag), default=None)
    built = parse_platform(tag) if tag else None
    if built is None:
        return tag or "any"
    return f"{built.label}+" if built.version and built.os == "linux" else built.label
