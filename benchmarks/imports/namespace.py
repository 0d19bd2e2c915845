"""Hides system libraries from a command. It runs as a script, in the mount namespace that `system.py` gives it."""

import argparse
import fcntl
import os
import socket
import struct
import subprocess
from pathlib import Path

_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def hide(files: list[Path], scratch: Path) -> None:
    """Remove files from an overlay of their folders, and rebuild the loader's cache without them."""
    _run("mount", "-t", "tmpfs", "tmpfs", scratch)
    for number, folder in enumerate(sorted({file.parent for file in files})):
        upper, work = scratch / f"upper{number}", scratch / f"work{number}"
        upper.mkdir()
        work.mkdir()
        _run("mount", "-t", "overlay", "overlay", "-o", f"lowerdir={folder},upperdir={upper},workdir={work}", folder)
    for file in files:
        file.unlink()
    if Path("/var/cache/ldconfig").is_dir():  # ldconfig rewrites a second cache there.
        _run("mount", "-t", "tmpfs", "tmpfs", "/var/cache/ldconfig")
    _run("/sbin/ldconfig", "-X", "-C", scratch / "ld.so.cache")
    _run("mount", "--bind", scratch / "ld.so.cache", "/etc/ld.so.cache")


def start_loopback() -> None:
    """A new network namespace has its loopback down, and MPI needs it."""
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scratch", type=Path, required=True, help="a folder to mount over")
    parser.add_argument("--hide", type=Path, action="append", default=[])
    parser.add_argument("--start-loopback", action="store_true")
    parser.add_argument("command", nargs="+")
    arguments = parser.parse_args()
    if arguments.hide:
        hide(arguments.hide, arguments.scratch)
    if arguments.start_loopback:
        start_loopback()
    os.execvp(arguments.command[0], arguments.command)


if __name__ == "__main__":
    main()
