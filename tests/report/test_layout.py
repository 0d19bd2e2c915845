"""Wrapping and columns, in terminal cells."""

import textwrap

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from gpucheck.report.as_text.layout import Layout, wrap
from tests.support.packages import wheel


def sentences(alphabet):
    return st.lists(st.text(alphabet, min_size=1, max_size=25), max_size=12).map(" ".join)


@given(sentences("ab-"), st.integers(8, 30), st.booleans())
def test_narrow_characters_wrap_as_textwrap_has_it(text, width, break_words):
    expected = textwrap.wrap(
        text, width, initial_indent="! ", subsequent_indent="    ", break_on_hyphens=False, break_long_words=break_words
    )
    assert wrap(text, width, "! ", "    ", break_words=break_words) == [line.rstrip() for line in expected]


@given(sentences("a漢字"), st.integers(2, 30))
def test_wide_characters_stay_within_the_width_and_none_is_lost(text, width):
    lines = wrap(text, width)
    assert max(map(cell_len, lines), default=0) <= width
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


def test_a_tables_columns_line_up():
    lines = [line.text for label in ("ab", "漢字") for line in Layout(80).table_row(label, label * 3, "|", "")]
    assert [cell_len(line) for line in lines] == [49, 49]


def test_a_fleets_verdicts_line_up(server, command, write):
    server.add(wheel("a"))
    for number, name in enumerate(["node", "計算ノード", "e\u0301tage", "[red]x"]):
        write(f"fleet/{number}.json", {"name": name, "platform": "linux-64", "python": "3.12"})
    rows = command("a", "--machine", "fleet").out.splitlines()[2:6]
    assert [cell_len(row.partition("compatible")[0]) for row in rows] == [14] * 4
    assert rows[3].startswith("✓ [red]x ")


def test_an_edit_is_not_broken_inside_its_backticks(server, command, write):
    old = "some-package-with-a-long-name >= 2.0, < 3.0, != 2.1.0"
    server.add(wheel("some-package-with-a-long-name", "1.0"))
    server.add(wheel("some-package-with-a-long-name", "2.0", "cp27-cp27mu-linux_x86_64"))
    assert f"`{old}`" in command("-r", write("requirements-for-production.txt", f"{old}\n")).out
