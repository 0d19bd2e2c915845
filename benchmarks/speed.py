"""Measures gpucheck beside uv and pip, on a loopback index that takes 30 ms a request.

python -m benchmarks.speed                  # on generated packages
pip download -d wheels torch==2.14.1 torchvision==0.29.1
python -m benchmarks.speed --wheels wheels  # on real ones too
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.large_index import LargeIndex
from benchmarks.measure import GPUCHECK, UV_COMPILE, Bench
from tests.support.packages import wheel
from tests.support.server import JSON_TYPE, Server

TARGETS = ["torch==2.14.1", "torchvision==0.29.1"]
IMPORTS = [sys.executable, "-c", "import click, rich.console, packaging.requirements"]


def real_size(bench):
    index = LargeIndex(bench.server)
    (bench.folder / "roots.txt").write_text("\n".join(index.roots))
    ours = [*GPUCHECK, "-r", "roots.txt", "-i", bench.server.index, "--ignore-installed"]
    as_uv = [*ours, "--installer", "uv"]
    uv = [*UV_COMPILE, "roots.txt", "--index-url", bench.server.index, "--no-cache"]
    cold, warm = ["--no-cache"], ["--cache-dir", "real-size"]
    bench.once([*ours, *warm])
    bench.compare(
        "200 projects, 160,000 files",
        cold=[*ours, *cold],
        warm=[*ours, *warm],
        cold_as_uv=[*as_uv, *cold],
        warm_as_uv=[*as_uv, *warm],
        uv_cold=uv,
    )
    for index.form in ("gzip", "html"):
        bench.compare(f"The same, sent as {index.form}", cold=[*ours, *cold], uv_cold=uv)


def closures(bench):
    """Each package requires the next, two further on, and one that all share. Some newest releases conflict."""
    commands = {}
    for size in (1600, 1000, 100):
        shared = f"c{size}-shared"
        bench.server.add(wheel(shared, "1.0"), wheel(shared, "2.0"))
        for n in range(size - 1):
            requires = [f"c{size}-p{m}>=1" for m in {n + 1, 2 * n + 1, 3 * n + 2} if m < size - 1]
            bench.server.add(wheel(f"c{size}-p{n}", "1.0", requires=[*requires, f"{shared}<2"]))
            if n % 10 == 5:
                bench.server.add(wheel(f"c{size}-p{n}", "2.0", requires=[*requires, f"{shared}>=2"]))
        command = [*GPUCHECK, f"c{size}-p0", "-i", bench.server.index, "--ignore-installed", "--cache-dir", "closure"]
        bench.once(command)
        commands[f"{size:,}_packages"] = command
    bench.compare("An unpinned closure, warm", **commands)


def real_wheels(bench):
    server, index = bench.server, ["-i", bench.server.index]
    (bench.folder / "in.txt").write_text("\n".join(TARGETS))
    ours = [*GPUCHECK, *TARGETS, *index, "--ignore-installed"]
    uv = [*UV_COMPILE, "in.txt", "--index-url", server.index]
    pip = [sys.executable, "-m", "pip", "install", "-qI", "--dry-run", "--disable-pip-version-check", *TARGETS, *index]
    never = {"gpucheck": [*ours, "--no-cache", "--inspect", "never"], "uv": [*uv, "--no-cache"]}
    bench.compare("Cold, `--inspect never`, sidecars", **never)
    server.sidecars = False
    bench.compare("The same without sidecars", **never)
    server.sidecars = True
    bench.compare("Cold, default inspection", gpucheck=[*ours, "--no-cache"], pip=[*pip, "--no-cache-dir"])
    warm = {"gpucheck": [*ours, "--cache-dir", "cache"], "uv": [*uv, "--cache-dir", "uv-cache"]}
    for command in warm.values():
        bench.once(command)
    bench.compare("Warm", **warm, the_imports=IMPORTS)
    full = [*GPUCHECK, TARGETS[0], *index, "--no-deps", "--ignore-installed", "--no-cache", "--inspect", "full"]
    bench.compare("torch, `--inspect full`", repeats=1, gpucheck=full)


def large_inputs(bench):
    server, pages, locks = bench.server, {}, {}
    for size in (50_000, 5_000):
        name = f"page{size}"
        server.add(wheel(name, str(size)))
        files = ",".join(
            f'{{"filename": "{file}", "url": "/files/{file}", "hashes": {{}}, "requires-python": ">=3.9"}}'
            for n in range(size)
            for file in [
                f"{name}-{n // 10}-cp3{n % 10 + 6}-abi3-manylinux_2_28_x86_64.whl"
                if n
                else f"{name}-{size}-py3-none-any.whl"
            ]
        )
        body = f'{{"files": [{files}]}}'.encode()
        server.fail(f"/simple/{name}/", lambda handler, body=body: handler.document(JSON_TYPE, body))
        pages[f"{size:,}_files"] = [*GPUCHECK, name, "-i", server.index, "--no-cache"]
    bench.compare("A large page", **pages)
    for size in (3000, 300):
        (bench.folder / f"{size}.lock").write_text(uv_lock(size))
        locks[f"{size:,}_packages"] = [*GPUCHECK, f"{size}.lock", "--offline", "--no-cache"]
    bench.compare("A large uv.lock, offline", **locks)


def uv_lock(size):
    """Each package has twelve wheels and three dependencies."""
    tags = [
        f"cp3{n}-cp3{n}-{system}"
        for n in range(11, 15)
        for system in ("manylinux2014_x86_64", "win32", "macosx_11_0_arm64")
    ]
    parts = ['version = 1\n[[package]]\nname = "app"\nsource = { virtual = "." }\ndependencies = [{ name = "p0" }]']
    for n in range(size):
        edges = (f'{{ name = "p{m}", marker = "os_name != \'java\'" }}' for m in range(3 * n + 1, min(3 * n + 4, size)))
        wheels = (
            f'{{ url = "http://example.org/p{n}-1-{tag}.whl", hash = "sha256:{n:064}", size = 9 }}' for tag in tags
        )
        parts.append(f'[[package]]\nname = "p{n}"\nversion = "1"\nsource = {{ registry = "http://example.org" }}')
        parts.append(f"dependencies = [{', '.join(edges)}]\nwheels = [{', '.join(wheels)}]")
    return "\n".join(parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--wheels", type=Path, help="a folder with torch, torchvision and their dependencies")
    parser.add_argument("--repeats", type=int, default=7)
    arguments = parser.parse_args()
    with Server() as server, tempfile.TemporaryDirectory() as folder:
        server.latency, server.max_age = 0.03, 600
        bench = Bench(server, Path(folder), arguments.repeats)
        real_size(bench)
        closures(bench)
        large_inputs(bench)
        if arguments.wheels:
            server.add(*arguments.wheels.resolve().glob("*.whl"))
            real_wheels(bench)


if __name__ == "__main__":
    main()
