"""The native libraries in an installed wheel's RECORD."""

import re

from gpucheck.data.libraries import NATIVE_ENDING

_NATIVE = re.compile(rf'"?([^,"]+{NATIVE_ENDING})"?,[^,]*,(\d*)')


def native_files(record: str) -> dict[str, str]:
    """The path of each, with its size if that is given."""
    # The first test is for speed: an environment lists 50,000 files.
    lines = (line for line in record.split("\n") if ".so" in line or ".dll" in line or ".pyd" in line)
    return {match[1]: match[2] for match in map(_NATIVE.match, lines) if match}
