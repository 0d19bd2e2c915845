"""The name of an image, in its parts."""

import re
from typing import NamedTuple

from gpucheck.data.tables import table

_ARCHES = {"amd64": "x86_64", "arm64": "aarch64", "arm64v8": "aarch64", "ppc64le": "ppc64le", "s390x": "s390x"}
# A mirror keeps Docker Hub's own images in a folder with a name like these. Any other is a person's or a firm's.
_MIRROR_FOLDER = re.compile(r".*(docker|hub|proxy|mirror|cache|remote).*|containers")


class Reference(NamedTuple):
    """`docker.io/nvidia/cuda:12.4.1-base-ubuntu22.04@sha256:...`"""

    name: str  # as it is written, with its registry
    tag: str  # empty if it has none
    has_digest: bool

    @classmethod
    def parse(cls, text: str) -> "Reference":
        named, at, _ = text.strip().partition("@")
        folder, slash, last = named.rpartition("/")
        name, _, tag = last.partition(":")
        return cls(folder + slash + name, tag.lower(), bool(at))

    @property
    def last_name(self) -> str:
        return self.name.lower().rpartition("/")[2]

    @property
    def arch(self) -> str | None:
        """The CPU, where the name has it, as `arm64v8/python` does."""
        return _ARCHES.get(self.name.rpartition("/")[0].rpartition("/")[2])

    @property
    def family(self) -> str | None:
        parts = self.name.lower().split("/")
        has_registry = len(parts) > 1 and (re.search(r"[.:]", parts[0]) is not None or parts[0] == "localhost")
        *folders, name = parts[has_registry:]
        is_hub = not has_registry or parts[0].endswith("docker.io")
        if not folders or self.arch or (not is_hub and _MIRROR_FOLDER.fullmatch(folders[-1])):
            folders = ["library"]
        names: dict[str, str] = table("images")["names"]
        return next((family for family, one in names.items() if re.fullmatch(one, f"{folders[-1]}/{name}")), None)


def arch_of_platform(platform: str | None) -> str | None:
    """Return the CPU of a platform such as `linux/arm64/v8`."""
    parts = (platform or "").lower().split("/")
    return next((_ARCHES.get(part, part) for part in parts if part in _ARCHES or part in _ARCHES.values()), None)
