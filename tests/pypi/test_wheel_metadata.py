"""Fetching a wheel's metadata."""

import random

from tests.support.packages import wheel


def test_without_a_sidecar_metadata_comes_by_ranges(index, check):
    index.sidecars = False
    index.add(wheel("a", requires=["b"], files={"data.bin": random.Random(0).randbytes(2_000_000)}), wheel("b"))
    assert check("a").versions == {"a": "1.0", "b": "1.0"}
    assert index.sent < 100_000
