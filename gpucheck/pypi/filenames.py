"""Parses the name of any file that an index may list."""

import re
from functools import lru_cache
from typing import NamedTuple

from packaging.tags import Tag, parse_tag
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from gpucheck.model.artifact import FileName, Kind
from gpucheck.text import numbers

MAX_NAME_LENGTH = 512
MAX_TAGS = 4096
_SUFFIX = re.compile(r"\.(whl|egg|exe|msi|rpm|dmg|zip|tgz|tbz2?|txz|tlz|tar(\.(gz|bz2|xz|lz|lzma|z))?)$", re.IGNORECASE)
_INSTALLERS = {"exe": Kind.WININST, "msi": Kind.MSI, "dmg": Kind.DMG}
_PYTHON_ENDING = re.compile(r"[-._]py(?:thon)?(\d)\.?(\d{1,2})?$", re.IGNORECASE)
_PLATFORM_ENDING = re.compile(
    r"[.-]((?:linux|macosx|darwin|cygwin|mingw|solaris|sunos|aix|(?:free|open|net)bsd)[-_].+|win32|win[-_](?:amd|arm|ia)?64)$",
    re.IGNORECASE,
)
_PLAIN_SDIST_ENDING = re.compile(r"-([0-9]+(?:\.[0-9]+)*)\.tar\.gz")
_EGG = re.compile(r"(.+?)(?:-py(\d\.\d{1,2})(?:-(.+))?)?")
_BUILD_TAG = re.compile(r"([0-9]{1,18})(.*)")


class _Stem(NamedTuple):
    """The name of a file other than a wheel, with what follows its version taken off."""

    kind: Kind
    release: str  # the project and the version
    python: tuple[int, ...] | None = None
    platform: str | None = None


def parse_filename(text: str, project: str | None = None) -> FileName | None:
    """Return what a file's name says, or None if it is no distribution. `project` settles where its name ends."""
    suffix = _SUFFIX.search(text) if len(text) <= MAX_NAME_LENGTH else None
    if suffix is None:
        return None
    stem, extension = text[: suffix.start()], suffix[1].lower()
    if extension == "whl":
        return _wheel(text, stem)
    if extension == "egg" and (egg := _EGG.fullmatch(stem)):
        return _named(text, _Stem(Kind.EGG, egg[1], numbers(egg[2] or "") or None, egg[3]), project)
    if extension == "rpm":
        return _named(text, _rpm(stem, project), project)
    return _named(text, _archive_or_installer(stem, _INSTALLERS.get(extension, Kind.SDIST), project), project)


def _rpm(stem: str, project: str | None) -> _Stem:
    """Take `name-version-release.arch` apart."""
    rest, _, arch = stem.rpartition(".")
    release = rest.rpartition("-")[0]
    if project and not canonicalize_name(release).startswith(project):
        release = release.removeprefix("python-")
    return _Stem(Kind.RPM, release, platform=None if arch in ("noarch", "src") else f"linux_{arch}")


def _archive_or_installer(stem: str, kind: Kind, project: str | None) -> _Stem:
    """Take `name-version[.platform][-pyX.Y]` apart. An archive that names a platform is no sdist."""
    python = platform = None
    if (ending := _PYTHON_ENDING.search(stem)) and _split(stem[: ending.start()], project):
        stem, python = stem[: ending.start()], tuple(map(int, filter(None, ending.groups())))
    if (ending := _PLATFORM_ENDING.search(stem, len(project or ""))) and _split(stem[: ending.start()], project):
        stem, platform = stem[: ending.start()], ending[1]
    if kind is Kind.SDIST and platform:
        kind = Kind.DUMB
    elif kind in (Kind.WININST, Kind.MSI) and not (platform or "").lower().startswith("win"):
        platform = "win32"  # Any other name is that of the host that built it.
    return _Stem(kind, stem, python, platform)


def _named(text: str, stem: _Stem, project: str | None) -> FileName | None:
    parts = _split(stem.release, project)
    if parts is None:
        return None
    name, spelled = parts
    version = parse_version(spelled.replace("_", "-") if stem.kind is Kind.EGG else spelled)
    if version is None and stem.kind in _INSTALLERS.values():
        version = parse_version(re.sub(r"[.-](?!dev|post|rc)[a-z]{3}.*|-py\d.*", "", spelled))  # `1.0.pentium4`
    platform = re.sub(r"[-.]", "_", stem.platform).lower() if stem.platform else None
    return FileName(text=text, kind=stem.kind, project=name, version=version, python=stem.python, platform=platform)


def version_text(filename: str, project: str) -> str | None:
    """Return the version in the name of a project's file, valid or not; None if it is no file of that project.

    It is asked of every file of a page, so the usual names are not parsed in full.
    """
    if filename.endswith(".whl"):
        name, version, *_ = (*filename[:MAX_NAME_LENGTH].split("-", 2), "")
        return version.replace("_", "-") if _project(name) == project else None
    plain = _PLAIN_SDIST_ENDING.fullmatch(filename, len(project)) if len(filename) <= MAX_NAME_LENGTH else None
    if plain and _project(filename[: len(project)]) == project:
        return plain[1]
    parsed = parse_filename(filename, project)
    return str(parsed.version or "") if parsed and parsed.project == project else None


def wheel_tags(filename: str) -> frozenset[Tag]:
    """Return the tags of a wheel with a name of the usual five parts, and none for any other file."""
    parts = filename.split("-", 2)
    is_usual = filename.endswith(".whl") and filename.count("-") == 4
    return _tags(parts[2].removesuffix(".whl")) if is_usual else frozenset()


def _wheel(text: str, stem: str) -> FileName | None:
    """Parse `name-version[-build]-python-abi-platform[-variant]`. `packaging` refuses the old and the variant ones."""
    fields = stem.split("-")
    build = _BUILD_TAG.fullmatch(fields.pop(2)) if len(fields) > 5 and fields[2][:1].isdigit() else None
    if len(fields) not in (5, 6) or not all(fields) or not re.fullmatch(r"[\w.]+", fields[0]):
        return None
    tags = _tags("-".join(fields[2:5]))
    if not tags:
        return None
    return FileName(
        text=text,
        kind=Kind.VARIANT if len(fields) == 6 else Kind.WHEEL,
        project=_project(fields[0]),
        version=parse_version(fields[1].replace("_", "-")),
        tags=tags,
        build=(int(build[1]), build[2]) if build else (),
    )


def _split(stem: str, project: str | None) -> tuple[str, str] | None:
    """Split `name-version` into the normalised name and the version's text."""
    if project:
        for gap in re.finditer(r"[-_ ]", stem):
            if _project(stem[: gap.start()]) == project and re.match(r"v?\d", stem[gap.end() :]):
                return project, stem[gap.end() :]
    return _split_unknown(stem)


def _split_unknown(stem: str) -> tuple[str, str] | None:
    """Split before the first valid version, or else before the first digit."""
    gaps = list(re.finditer(r"-(?=v?\d)", stem)) or list(re.finditer(r"[_ ](?=v?\d)", stem))
    valid = (gap for gap in gaps if gap.start() and parse_version(stem[gap.end() :]))
    best = next(valid, None) or next((gap for gap in gaps if gap.start()), None)
    return (_project(stem[: best.start()]), stem[best.end() :]) if best else None


@lru_cache(maxsize=1024)
def _project(name: str) -> str:
    return canonicalize_name(name)


@lru_cache(maxsize=16384)
def parse_version(text: str) -> Version | None:
    try:
        return Version(text)
    except (InvalidVersion, ValueError):
        return None


@lru_cache(maxsize=4096)
def _tags(text: str) -> frozenset[Tag]:
    first, second, third = (field.count(".") + 1 for field in text.split("-"))
    try:
        return parse_tag(text) if first * second * third <= MAX_TAGS else frozenset()
    except ValueError:
        return frozenset()
