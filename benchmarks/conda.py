"""Compares gpucheck with micromamba on a local copy of a channel, and counts lost exit codes.

    python -m benchmarks.conda FOLDER

FOLDER holds conda-forge's linux-64/repodata.json and noarch/repodata.json; micromamba's cache has copies.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

EXIT_CODES = {"compatible": 0, "incompatible": 1, "needs-build": 3, "unknown": 4}
REPEATS, RUNS = 3, 200


def timed(command, **env):
    started = time.perf_counter()
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    return time.perf_counter() - started, json.loads(done.stdout), done.returncode


def ours(channel, package, cuda):
    machine = ["--cuda", cuda] if cuda else ["--gpu", "none"]
    options = ["--override-channels", "-c", channel, "--python", "3.12", "--format", "json", *machine]
    return timed([sys.executable, "-m", "gpucheck", package, *options])


def micromamba(channel, package, cuda):
    options = ["-n", "unused", "--dry-run", "-y", "--json", "--override-channels", "-c", channel]
    return timed(["micromamba", "create", *options, package, "python=3.12"], CONDA_OVERRIDE_CUDA=cuda)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    channel = parser.parse_args().folder.resolve().as_uri()
    print("| Package | CUDA | Same build | gpucheck | micromamba |\n|" + " --- |" * 5)
    for package, cuda in itertools.product(("cupy", "openmm", "pytorch"), ("12.4", "13.0", "")):
        rounds = [(ours(channel, package, cuda), micromamba(channel, package, cuda)) for _ in range(REPEATS)]
        (_, report, _), (_, plan, _) = rounds[0]
        chosen = {p["file"] for p in report["results"][0]["packages"] if p["name"] == package}
        same = chosen == {p["fn"] for p in plan["actions"]["LINK"] if p["name"] == package}
        times = (statistics.median(run[0] for run in runs) for runs in zip(*rounds, strict=True))
        print(f"| {package} | {cuda or 'none'} | {'yes' if same else 'NO'} |", *(f"{t:.2f} s |" for t in times))
    with ThreadPoolExecutor(3) as pool:
        runs = pool.map(lambda number: ours(channel, "cupy", ("12.4", "")[number % 2]), range(RUNS))
        outcomes = Counter((report["verdict"], code == EXIT_CODES[report["verdict"]]) for _, report, code in runs)
    print(f"{RUNS} runs, three at a time, by verdict and whether the exit code was its own: {dict(outcomes)}")


if __name__ == "__main__":
    main()
