"""A zip sdist that an installer could not unpack is unreadable."""

import io
import zipfile

import pytest

from tests.support.packages import metadata, save, zipped

SOUND = zipped({"a-1.0/PKG-INFO": metadata("a", "1.0"), "a-1.0/setup.py": "", "a-1.0/a.py": "print('a')\n" * 50})
FIRST_ENTRY = SOUND.index(b"PK\x01\x02")
LAST_ENTRY = SOUND.rindex(b"PK\x01\x02")
END = SOUND.rindex(b"PK\x05\x06")


def overwritten(at, new):
    return SOUND[:at] + new + SOUND[at + len(new) :]


DAMAGED = {
    "cut short": SOUND[: LAST_ENTRY + 10],
    "no end record": overwritten(END, b"XXXX"),
    "directory too long": overwritten(END + 12, b"\xff\xff\xff\x7f"),
    "directory elsewhere": overwritten(END + 16, b"\x05\x00"),
    "directory zeroed": overwritten(FIRST_ENTRY, bytes(END - FIRST_ENTRY)),
    "bad signature": overwritten(LAST_ENTRY, b"XXXX"),
    "huge metadata": overwritten(FIRST_ENTRY + 24, b"\xff\xff\xff\x7f"),
    "huge module": overwritten(LAST_ENTRY + 24, b"\xff\xff\xff\x7f"),
    "wrong checksum": overwritten(LAST_ENTRY + 16, b"XXXX"),
    "wrong offset": overwritten(LAST_ENTRY + 42, b"\x05\x00"),
    "wrong name": overwritten(FIRST_ENTRY + 46 + len("a-1.0/"), b"X"),
    "unknown method": overwritten(LAST_ENTRY + 10, b"\x63"),
    "encrypted": overwritten(LAST_ENTRY + 8, b"\x01"),
    "damaged content": overwritten(FIRST_ENTRY - 8, b"XXXX"),
}


def can_be_unpacked(content):
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return archive.testzip() is None
    except Exception:
        return False


def test_a_sound_zip_sdist_is_read(server, check, tmp_path):
    server.add(("a-1.0.zip", SOUND))
    for target in ("a", save(tmp_path, ("a-1.0.zip", SOUND))):
        run = check(target)
        assert (run.exit, run.codes("note")) == (0, {"source-only"})


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_one_is_unreadable_by_name_url_and_path(server, check, tmp_path, damage):
    server.add(("a-1.0.zip", SOUND))
    server.files["a-1.0.zip"].content = DAMAGED[damage]
    server.files["a-1.0.zip"].facts["hashes"] = {}  # A digest would give the damage away.
    for target in ("a", f"{server.url}/files/a-1.0.zip", save(tmp_path, ("a-1.0.zip", DAMAGED[damage]))):
        assert check(target).outcome == (4, {"unreadable"})


def test_no_flipped_byte_of_the_directory_passes_where_zipfile_fails(check, tmp_path):
    flipped = (overwritten(at, bytes([SOUND[at] ^ 0xFF])) for at in range(LAST_ENTRY, len(SOUND)))
    broken = [content for content in flipped if not can_be_unpacked(content)]
    assert len(broken) > 30
    for content in broken:
        assert check(save(tmp_path, ("a-1.0.zip", content)), "--no-cache").outcome == (4, {"unreadable"})
