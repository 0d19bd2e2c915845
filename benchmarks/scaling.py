"""Measures how time and memory grow with a chain of libraries, and with a fleet. All inputs are generated.

python -m benchmarks.scaling [chains | fleets]
"""

import argparse
import io
import json
import random
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from benchmarks.measure import Bench
from tests.support import linked
from tests.support.locks import uv_lock
from tests.support.packages import LINUX, torch_releases, wheel
from tests.support.server import Server

GPUCHECK = [sys.executable, "-m", "gpucheck"]
TAG = "py3-none-manylinux_2_17_x86_64"
SIZES = (1600, 800, 400, 200, 100)  # Ratios are to the last.
# What the chain's last link asks for, and the exit code on a machine whose libraries are not known.
ENDINGS = {
    "whole": ({}, 0),
    "a library is missing": ({"needed": ["libabsent.so.1"]}, 0),
    "a symbol is undefined": ({"calls": ["absent"]}, 1),
}
MACHINES = 1000
GPUS = ("H100", "A100", "T4", "L4", "RTX 4090", "RTX 3090", "V100", "B200", "A10G", "GTX 1080")


def link(number, size, ending, run_path):
    onward = {"needed": [f"liblink{number + 1}.so"], "calls": [f"link{number + 1}"]} if number + 1 < size else ending
    return linked.library(f"liblink{number}.so", defines=[f"link{number}"], rpath=run_path, **onward)


def module(number, target):
    return linked.module(f"m{number}", needed=[f"liblink{target}.so"], calls=[f"link{target}"], rpath="$ORIGIN")


def one_wheel(size, ending, target):
    files = {f"p0/liblink{n}.so": link(n, size, ending, "$ORIGIN") for n in range(size)}
    files |= {f"p0/m{n}.so": module(n, target(n)) for n in range(size)}
    return [wheel("p0", tag=TAG, files=files | {"p0/__init__.py": "from . import m0"})]


def many_wheels(size, ending):
    """Each has a module and a link, and requires the wheel with the next link."""
    for n in range(size):
        files = {f"p{n}/liblink{n}.so": link(n, size, ending, f"$ORIGIN/../p{n + 1}"), f"p{n}/m{n}.so": module(n, n)}
        yield wheel(f"p{n}", tag=TAG, files=files, requires=[f"p{n + 1}"] if n + 1 < size else [])


SHAPES = {
    "Each module needs the head": lambda size, ending: one_wheel(size, ending, lambda n: 0),
    "Each module needs its own link": lambda size, ending: one_wheel(size, ending, lambda n: n),
    "A wheel for each link": many_wheels,
}


def as_files(wheels, folder):
    """Return the arguments that check these wheels before they are installed."""
    for name, content in wheels:
        (folder / name).write_bytes(content)
    return [*sorted(folder.iterdir()), "--no-index", "--ignore-installed", "--python", sys.executable]


def as_installed(wheels, folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    site = next(folder.glob("lib/*/site-packages"))
    for _, content in wheels:
        zipfile.ZipFile(io.BytesIO(content)).extractall(site)
    return ["--installed", "--python", folder / "bin/python"]


def chains(bench):
    options = ["--gpu", "H100", "--cuda", "13.0", "--no-cache", "--format", "json"]
    for shape, build in SHAPES.items():
        for ending, (asks_for, exit_code) in ENDINGS.items():
            wheels = {size: list(build(size, asks_for)) for size in SIZES}
            for place, put in {"files": as_files, "installed": as_installed}.items():
                with tempfile.TemporaryDirectory() as root:
                    targets = {size: put(wheels[size], Path(tempfile.mkdtemp(dir=root))) for size in SIZES}
                    commands = {f"N_=_{size:,}": [*GPUCHECK, *targets[size], *options] for size in SIZES}
                    bench.compare(f"{shape}; {ending}; {place}", exit_code=exit_code, **commands)


def machine(kind):
    """A machine file without its name. Kinds differ in their GPUs, driver, Python, libc and libraries."""
    dice = random.Random(kind)
    return {
        "platform": f"manylinux_2_{dice.choice([31, 35, 39])}_x86_64",
        "python": dice.choice(["3.12.3", "3.12.9"]),
        "gpus": [dice.choice(GPUS)] * dice.choice([1, 4, 8]),
        "driver": f"{dice.choice([535, 550, 570, 580])}.{100 + kind}.05",
        "libraries": ["libcuda.so.1", *dice.sample(["libGL.so.1", "libgomp.so.1", "libz.so.1", "libX11.so.6"], 3)],
        "other_libraries": [f"libother{n}.so.1" for n in range(300) if dice.random() < 0.95],
    }


def fleets(bench):
    """The newest torch, which most of the machines' drivers are too old for."""
    torches = torch_releases()
    bench.server.add(*torches)
    others = (wheel(f"package{n}", tag=LINUX) for n in range(297))
    (bench.folder / "uv.lock").write_text(uv_lock(bench.server, *torches[-3:], *others))
    targets = {
        "a lock of 300 packages, offline": ["uv.lock", "--offline"],
        "torch and torchvision": ["torch", "torchvision", "--index-url", bench.server.index],
    }
    for kinds in (24, MACHINES):
        folder = bench.folder / f"{kinds}-kinds"
        folder.mkdir()
        for number in range(MACHINES):
            (folder / f"node{number:04}.json").write_text(json.dumps(machine(number % kinds)))
        for target, words in targets.items():
            check = [*GPUCHECK, *words, "--no-cache", "--machine", folder.name, "--format"]
            output = subprocess.run([*check, "json"], env=bench.env, cwd=bench.folder, capture_output=True).stdout
            case = f"{MACHINES:,} machines of {kinds:,} kinds; {target}; {len(output) / 1e6:.0f} MB of JSON"
            bench.compare(case, exit_code=1, **{name: [*check, name] for name in ("json", "markdown", "text")})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", nargs="?", choices=("chains", "fleets"))
    parser.add_argument("--repeats", type=int, default=1)
    arguments = parser.parse_args()
    with Server() as server, tempfile.TemporaryDirectory() as folder:
        bench = Bench(server, Path(folder), arguments.repeats)
        if arguments.part != "fleets":
            chains(bench)
        if arguments.part != "chains":
            fleets(bench)


if __name__ == "__main__":
    main()
