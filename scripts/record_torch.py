"""Adds torch wheels to the table of their libraries that gpucheck ships.

    pip download --no-deps --dest wheels torch==2.14.1
    python -m scripts.record_torch wheels

One Python tag of each build is enough. Builds that are already recorded are skipped.
"""

import argparse
import gzip
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from gpucheck.binary import known_torch, library, records
from gpucheck.binary.inflow import Inflow
from gpucheck.binary.zips import Zip
from gpucheck.data.libraries import is_native
from gpucheck.model.binary import Library
from gpucheck.model.symbols import pack_hashes, undefined_among
from gpucheck.net.files import LocalFile

Build = tuple[str, str]  # version and CPU


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wheels", type=Path, help="a folder with torch's Linux wheels")
    parser.add_argument("--table", type=Path, default=known_torch.FOLDER, help="the folder of the table")
    arguments = parser.parse_args()
    folder = arguments.table
    table = {build: known_torch.libraries(*build, folder=folder) or () for build in known_torch.builds(folder)}
    for wheel in sorted(arguments.wheels.glob("torch-*linux*.whl")):
        if (build := build_of(wheel)) not in table:
            print("Reading", wheel.name, flush=True)
            table[build] = read(wheel)
    write(table, folder)
    print(f"{len(table)} builds in {sum(path.stat().st_size for path in folder.iterdir()):,} bytes")


def build_of(wheel: Path) -> Build:
    _, version, _, tags = parse_wheel_filename(wheel.name)
    platform = min(tag.platform for tag in tags)
    return str(version), "x86_64" if platform.endswith("x86_64") else platform.rpartition("_")[2]


def read(wheel: Path) -> tuple[Library, ...]:
    """Its libraries, without the imports that it satisfies itself."""
    file = LocalFile(wheel.resolve().as_uri())
    members = [member for member in Zip(file).members() if is_native(member.path)]
    found = [library.linkage_from_stream(member.path, member.size, Inflow(file, member)) for member in members]
    if unread := [entry.path for entry in found if entry.is_library and (entry.from_head or entry.imports is None)]:
        raise SystemExit(f"{wheel.name}: could not read {', '.join(unread)}")
    return tuple(_with_foreign_imports(entry, found) for entry in found)


def _with_foreign_imports(entry: Library, wheel: Iterable[Library]) -> Library:
    if entry.imports is None:
        return entry
    imports = undefined_among(entry.imports, (other.exports for other in wheel))
    return replace(entry, imports=tuple(sorted(imports, key=lambda symbol: symbol.name)))


def write(table: dict[Build, tuple[Library, ...]], folder: Path) -> None:
    """Hashes that the same libraries have lie side by side in the pool, so a library's are a few runs of it."""
    builds = sorted(table, key=lambda build: (build[1], Version(build[0])))
    exporters = [entry for build in builds for entry in table[build] if entry.exports]
    exporters.sort(key=lambda entry: entry.basename)
    owners = defaultdict(list)
    for number, entry in enumerate(exporters):
        for value in set(entry.exports.hashes):
            owners[value].append(number)
    pool = sorted(owners, key=lambda value: (owners[value], value))
    places = {value: place for place, value in enumerate(pool)}
    folder.mkdir(exist_ok=True)
    (folder / known_torch.POOL).write_bytes(pack_hashes(pool))
    for version, cpu in builds:
        record = {"record": records.RECORD, "libraries": [_stored(entry, places) for entry in table[version, cpu]]}
        text = json.dumps(record, separators=(",", ":"))
        (folder / f"{version}-{cpu}{known_torch.SUFFIX}").write_bytes(gzip.compress(text.encode(), mtime=0))


def _stored(entry: Library, places: dict[int, int]) -> dict:
    facts = records.library_to_json(entry, with_exports=False)
    if entry.exports:
        runs, end = [], None
        for place in sorted(places[value] for value in set(entry.exports.hashes)):
            if place != end:
                runs += [place - (end or 0), 0]
            runs[-1] += 1
            end = place + 1
        facts["export_runs"] = runs
    return facts


if __name__ == "__main__":
    main()
