"""Gives each problem its code, severity and sentence. A module here words its namesake in `model/problems/`."""

from gpucheck.rules.problems.base import explain

__all__ = ["explain"]
