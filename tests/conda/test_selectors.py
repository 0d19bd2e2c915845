"""The selectors of an environment file."""

import pytest


@pytest.mark.parametrize(
    ("comment", "is_kept"),
    [("optional", True), ("1", True), ("win", False), ("not (win or osx)", True), ("not (linux or osx)", False)],
)
def test_only_a_selector_drops_a_line(channel, check, write, comment, is_kept):
    file = write("e.yml", f"channels: [{channel}]\ndependencies:\n  - python\n  - old  # [{comment}]\n")
    assert ("old" in check(file).versions) == is_kept
