"""Sets gpucheck's verdicts beside what real installs do. `python -m benchmarks.imports --help` says how to run it."""


class BenchmarkError(Exception):
    """The benchmark itself cannot go on. A stack that fails is a result, not one of these."""
