"""Records the names that a Linux system's C runtime defines, as gpucheck/data/c_runtime_symbols.bin.

Every Python process has them, so a library may use one without being linked against it.

    python -m scripts.record_c_runtime /usr/lib/x86_64-linux-gnu
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.elffile import ELFFile

from gpucheck.model.symbols import Exports, pack_hashes

# Debian's interpreter also has zlib and expat.
LIBRARIES = (
    *("libc.so.6", "libm.so.6", "libmvec.so.1", "libresolv.so.2", "ld-linux-x86-64.so.2", "libcrypt.so.1"),
    *("libgcc_s.so.1", "libstdc++.so.6", "libatomic.so.1", "libz.so.1", "libexpat.so.1"),
)
OF_THE_INTERPRETER = ("main", "_start", "_end", "_edata", "__bss_start", "_IO_stdin_used", "data_start", "__data_start")
TABLE = Path(__file__).parents[1] / "gpucheck" / "data" / "c_runtime_symbols.bin"


def defined_in(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        for symbol in ELFFile(file).get_section_by_name(".dynsym").iter_symbols():
            if symbol["st_shndx"] != "SHN_UNDEF":
                yield symbol.name


def main(folder: Path) -> None:
    names = {name for library in LIBRARIES for name in defined_in(folder / library)} | set(OF_THE_INTERPRETER)
    TABLE.write_bytes(pack_hashes(sorted(set(Exports.of(*names).hashes))))
    print(f"{len(names):,} names")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
