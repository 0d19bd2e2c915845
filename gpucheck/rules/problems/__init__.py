"""Gives each problem its code, severity and sentence. A module here words its namesake in `model/problems/`."""

from gpucheck.rules.problems import binaries, environment, inputs, pypi, run
from gpucheck.rules.problems.base import explain

__all__ = ["binaries", "environment", "explain", "inputs", "pypi", "run"]
