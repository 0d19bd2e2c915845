"""Gives each problem its code, severity and sentence. A module here words its namesake in `model/problems/`."""

from gpucheck.rules.problems import binaries, conda, environment, hashes, inputs, locks, pypi, resolution, run
from gpucheck.rules.problems.base import explain

__all__ = ["binaries", "conda", "environment", "explain", "hashes", "inputs", "locks", "pypi", "resolution", "run"]
