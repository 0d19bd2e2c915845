"""GPU names and architectures of both vendors."""

import re
from functools import cache

from gpucheck.data.tables import table

_VENDOR_WORDS = {
    "sm_": re.compile(r" (nvidia|geforce|quadro|tesla|jetson|rtx|gtx?) "),
    "gfx": re.compile(r" (amd|radeon|instinct|rx) "),
}


def _words(name: str) -> str:
    """Whole words, with `rtx4090`, `1080ti` and `8xH100` split as people also write them."""
    name = re.sub(r"\b(rtx|gtx?|rx)(?=\d)|(?<=\d)(?=(?:ti|xtx?|super|d)\b)|^(?:\d+x)", r"\1 ", name.lower())
    words = f" {' '.join(re.findall('[a-z0-9]+', name))} "
    return re.sub(r"(?<=radeon )(?=\d{4} )", "rx ", words)


@cache
def _architectures_by_name() -> list[tuple[str, str]]:
    nvidia = [(name, f"sm_{arch}") for arch, names in table("nvidia")["names"].items() for name in names]
    return nvidia + [(name, arch) for arch, names in table("amd")["names"].items() for name in names]


def _last_word(name: str) -> str:
    return name.lower().replace("-", " ").split()[-1]


def _known_names_in(words: str) -> list[tuple[str, str]]:
    """With their architectures, the longest first. Splitting every known name would take longer than this sieve."""
    letters = words.replace(" ", "")
    possible = ((name, arch) for name, arch in _architectures_by_name() if _last_word(name) in letters)
    found = [(known, arch) for name, arch in possible if (known := _words(name)) in words]
    return sorted(found, key=lambda pair: -len(pair[0]))


def arch_of(name: str) -> str | None:
    """The architecture of a marketing name. The longest known name in it decides."""
    words = _words(name)
    if re.fullmatch(r" \d{4} (ti |super |xtx? |d )*", words):
        return arch_of(f"rtx {name}") or arch_of(f"gtx {name}") or arch_of(f"rx {name}")
    # Both vendors have sold a 780M.
    named = tuple(prefix for prefix, pattern in _VENDOR_WORDS.items() if pattern.search(words)) or ("",)
    return next((arch for _, arch in _known_names_in(words) if arch.startswith(named)), None)


def is_known(arch: str) -> bool:
    return arch in table("amd")["names"] or arch.removeprefix("sm_") in table("nvidia")["names"]


def is_integrated_amd(arch: str) -> bool:
    return arch in table("amd")["integrated"]


def covered_by_generic(target: str) -> list[str]:
    return list(table("amd")["generic"].get(target, ()))


def hip_soname(rocm_major: int) -> int | None:
    soname: int | None = table("amd")["hip_soname"].get(str(rocm_major))
    return soname
