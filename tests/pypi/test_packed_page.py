"""A packed page gives what parsing all of it gives, whatever its format and order."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpucheck.errors import Unreadable
from gpucheck.net.page_cache import Page
from gpucheck.pypi.filenames import parse_filename
from gpucheck.pypi.links import Link, Listing
from gpucheck.pypi.packed_page import opened
from gpucheck.pypi.page_packing import packed
from gpucheck.pypi.pages import parse_page
from gpucheck.pypi.release_list import FlatPage
from tests.support.packages import wheel
from tests.support.server import JSON_TYPE, anchor

URL = "https://example.org/simple/a-b/"
NAMES = st.builds(
    "{}-{}{}".format,
    st.sampled_from(["a_b", "a_b", "A.b", "a-b", "a__b", "a_b_c", "a", "python-a-b"]),
    st.sampled_from(["1.0", "1.0.0", "1.10", "1.9", "2.0rc1", "2.0", "2.0_1", "1!0.1", "2.0+cu128", "3.x", "1..2"]),
    st.sampled_from(
        ["-py3-none-any.whl", "-1-cp312-cp312-win32.whl", ".tar.gz", ".zip", "-py2.7.egg", "-1.noarch.rpm", ".txt"]
    ),
)


def page_of(names, *, as_html=False, indent=None):
    """Each name comes nine times, which spreads a few over several blocks."""
    names = [name for name in names for _ in range(9)]
    files = [
        {"filename": name, "url": f"/{place}/{name}", "hashes": {"sha256": "0" * 64}, "yanked": "é"}
        for place, name in enumerate(names)
    ]
    if as_html:
        return Page(URL, "text/html", f"<h1>Links for a-b</h1>{''.join(map(anchor, files))}".encode())
    return Page(URL, JSON_TYPE, json.dumps({"files": files}, indent=indent, ensure_ascii=bool(indent)).encode())


def by_version(links):
    found = {}
    for link in links:
        name = parse_filename(link.filename, "a-b")
        if name and name.project == "a-b" and name.version:
            found.setdefault(name.version, []).append(link)
    return found


def assert_lists(releases, expected):
    listed = {version: by_version(releases.links(version)).get(version) for version in releases.newest_first()}
    assert {version: links for version, links in listed.items() if links} == expected
    assert list(listed) == sorted(listed, reverse=True)


@given(st.lists(NAMES, max_size=25), st.sampled_from([{}, {"indent": 1}, {"as_html": True}]))
def test_each_release_has_its_files_in_the_order_of_the_page(names, form):
    page = page_of(names, **form)
    assert_lists(opened(packed(page, "a-b")), by_version(parse_page(page, "a-b").links))


@given(st.lists(NAMES, max_size=25))
def test_a_flat_page_finds_every_file_of_a_project(names):
    links = [Link(name, {"url": str(place)}, URL) for place, name in enumerate(names)]
    assert_lists(FlatPage(Listing(links)).releases_of("a-b"), by_version(links))


@pytest.mark.parametrize("value", [b"NaN", b'"\\ud800"', b"1e999"])
def test_json_that_only_python_reads_is_read(value):
    body = b'\xef\xbb\xbf{"files": [{"filename": "a_b-1.tar.gz", "url": "x", "size": %b}]}' % value
    assert opened(packed(Page(URL, JSON_TYPE, body), "a-b")).summary.versions == ["1"]


@pytest.mark.parametrize("value", [b'"\xff"', b"[1,]", b"9" * 5000, b"[" * 100_000])
def test_a_fault_in_a_value_that_packing_skips_is_still_one(value):
    body = b'{"files": [{"filename": "a_b-1.tar.gz", "url": "x", "size": %b}]}' % value
    with pytest.raises(Unreadable, match="not an index page"):
        list(opened(packed(Page(URL, JSON_TYPE, body), "a-b")).all_links())


@pytest.mark.parametrize("as_html", [False, True])
def test_an_old_release_is_found_alike_cold_warm_and_offline(server, command, tmp_path, as_html):
    server.as_html, server.max_age = as_html, 600
    for minor in range(400):
        server.add(wheel("a", f"1.{minor}"), requires_python=">=3" if minor <= 7 else ">=4")
    runs = [command("a", "--cache-dir", tmp_path, "--format", "json", *more) for more in ([], [], ["--offline"])]
    assert json.loads(runs[0].out)["results"][0]["packages"][0]["version"] == "1.7"
    assert runs[0].out == runs[1].out == runs[2].out
    assert server.paths("/simple/a/") == ["/simple/a/"]


@pytest.mark.parametrize("late", [0, 150, 399])
def test_a_date_limit_sees_a_late_file_in_any_release(server, command, monkeypatch, late):
    for minor in range(400):
        year = 2026 if minor == late else 2020
        server.add(wheel("a", f"1.{minor}"), upload_time=f"{year}-01-01T00:00:00Z")
    monkeypatch.setenv("UV_EXCLUDE_NEWER", "2024-01-01")
    exits = [command(f"a==1.{minor}", "--installer", "uv", "-i", server.index).exit for minor in (late, 200)]
    assert exits == [1, 0]
