"""Libraries that gcc builds, in a real environment, with the real loader as the judge."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.native import compiled
from tests.support.packages import save, wheel

TAG = f"py3-none-{sysconfig.get_platform().replace('-', '_')}"
MODULE = """
#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "NAME"};
PyMODINIT_FUNC PyInit_NAME(void) { return PyModuleDef_Init(&definition); }
"""


class Workshop:
    """Builds libraries and wheels, and sets gpucheck's verdict beside what an import really does."""

    def __init__(self, server, check):
        self.server, self.check = server, check
        self.python = Path("env/bin/python").absolute()
        self._count = 0
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)

    def library(self, name, *, defines=(), calls=(), links=(), rpath=None, runpath=None, versions=None, source=""):
        """A shared library, as a path. `defines` and `calls` are symbols; `links` are other results of this."""
        self._count += 1
        folder = Path(f"build{self._count}")
        folder.mkdir()
        source += "".join(f"int {symbol}(void) {{ return 0; }}\n" for symbol in defines)
        source += "".join(f"int {symbol}(void);\n" for symbol in calls)
        source += f"int use{self._count}(void) {{ return 0{''.join(f' + {symbol}()' for symbol in calls)}; }}\n"
        flags = [f"-I{sysconfig.get_path('include')}", f"-Wl,-soname,{name}"]
        flags += [f"-Wl,--disable-new-dtags,-rpath,{rpath}"] if rpath else []
        flags += [f"-Wl,--enable-new-dtags,-rpath,{runpath}"] if runpath else []
        if versions:
            (folder / "versions").write_text(versions)
            flags.append(f"-Wl,--version-script,{folder / 'versions'}")
        return compiled(folder / name, source, *flags, *links)

    def module(self, name, *, source="", **more):
        return self.library(f"{name}.so", source=MODULE.replace("NAME", name) + source, **more)

    def wheel(self, name, files, version="1.0", **more):
        contents = {path: item.read_bytes() if isinstance(item, Path) else item for path, item in files.items()}
        return wheel(name, version, TAG, files=contents, **more)

    def extension(self, name, *, python="from . import _core", files=None, requires=(), version="1.0", **more):
        """A wheel with one module, which its `__init__.py` imports."""
        own = {f"{name}/__init__.py": python, f"{name}/_core.so": self.module("_core", **more)}
        return self.wheel(name, own | (files or {}), version, requires=requires)

    def install(self, *wheels):
        for built in wheels:
            line = [sys.executable, "-m", "uv", "pip", "install", "--offline", "--no-deps", "--python", self.python]
            subprocess.run([*line, save(Path(), built)], check=True, capture_output=True)

    def verdict(self, *arguments):
        return self.check(*arguments, "--python", self.python, "--no-fixes", local=True)

    def outcome_of(self, statement):
        """The last line of the error; empty if it works."""
        done = subprocess.run([self.python, "-c", statement], capture_output=True, text=True, env=os.environ)
        return done.stderr.strip().rpartition("\n")[2] if done.returncode else ""

    def agree(self, statement, *wheels, options=(), dependencies=()):
        """Check the wheels, install them, and run the statement. Both verdicts must be what really happens.

        Return the verdict from before the install, and the real error.
        """
        self.server.add(*wheels, *dependencies)
        pins = ["==".join(name.split("-")[:2]) for name, _ in wheels]
        before = self.verdict(*pins, *options)
        self.install(*dependencies, *wheels)
        error, after = self.outcome_of(statement), self.verdict("--installed")
        assert (before.exit, after.exit) == ((1, 1) if error else (0, 0)), (error, before.out, after.out)
        assert before.codes() == after.codes()
        return before, error


@pytest.fixture
def shop(server, check, monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    return Workshop(server, check)
