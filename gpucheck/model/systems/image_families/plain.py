"""The images of distributions, of Python and of uv, and those that are not in the table."""

import re
from dataclasses import replace

from gpucheck.data import distributions
from gpucheck.data.tables import table
from gpucheck.model.systems.image import Image, ImagePython
from gpucheck.model.systems.image_reference import Reference
from gpucheck.text import dotted, numbers

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_PYTHON_TAG = re.compile(r"(?P<version>[23](\.\d{1,2}(\.\d{1,3})?)?)?((a|b|rc)\d+)?(-rc)?(?P<rest>(-?[a-z][a-z\d.]*)*)")
_PYTHON_HINT = re.compile(r"(?<![a-z])(?:python|py|cp)[-_:]?3\.?(\d{1,2})(?!\d)")
_NEWEST_PATCH = 99


def distribution(reference: Reference) -> Image | None:
    name, tag = reference.last_name, reference.tag
    found = distributions.spelled_in(f"{name}{tag}") or distributions.spelled_in(f"{reference.name.lower()} {tag}")
    if found:
        return Image(reference="", distribution_name=found.name, variables=(("PATH", PATH),))
    newest = table("images")["newest"].get(name)
    if newest is None or not re.fullmatch(r"(latest|stable)?(-?slim)?", tag):
        return None
    return Image(reference="", distribution_name=newest, is_distribution_assumed=True, variables=(("PATH", PATH),))


def buildpack_deps(reference: Reference) -> Image | None:
    found = distributions.spelled_in(f"{reference.tag} ubuntu{reference.tag}")
    packages = _buildpack_packages(reference.tag.rpartition("-")[2])
    return found and Image(reference="", distribution_name=found.name, packages=packages, variables=(("PATH", PATH),))


def scratch(reference: Reference) -> Image:
    """Whatever runs in it was copied there."""
    return Image(reference="", has_other_contents=True, variables=(("PATH", PATH),))


def python(reference: Reference) -> Image | None:
    tag = _PYTHON_TAG.fullmatch(reference.tag)
    if tag is None:
        return None
    version = numbers(tag["version"] or "3")
    is_assumed = version == (3,)
    if len(version) == 1:
        version = numbers(table("images")["newest"]["python"] if is_assumed else "2.7")
    named = distributions.spelled_in(tag["rest"])
    if named is None and tag["rest"].strip("-") not in ("", "slim", "latest"):
        return None
    system = named or distributions.named(_default_suite(version))
    packages = [] if system.manager == "apk" else list(table("images")["python"]["packages"])
    if packages:
        packages.append("libffi7" if numbers(system.libc) < (2, 36) else "libffi8")
    if packages and "slim" not in tag["rest"]:
        packages += (*_buildpack_packages("full"), "tk-dev", "uuid-dev")
    series = dotted(version[:2])
    return Image(
        reference="",
        distribution_name=system.name,
        python=ImagePython(dotted(version), "/usr/local", is_assumed=is_assumed, is_empty=True),
        packages=tuple(packages),
        libraries=(f"libpython{series}{'m' if (3,) < version < (3, 8) else ''}.so.1.0", "libpython3.so"),
        # Builds until late 2024 linked the system's expat.
        doubtful_libraries=("libexpat",) if len(version) == 3 or version < (3, 9) or reference.has_digest else (),
        is_distribution_assumed=named is None and len(version) < 3 and reference.has_digest,
        variables=(("PATH", f"/usr/local/bin:{PATH}"), ("LANG", "C.UTF-8"), ("PYTHON_VERSION", dotted(version))),
    )


def uv(reference: Reference) -> Image | None:
    variant = re.sub(r"^(\d+\.\d+(\.\d+)?|latest)(-|$)", "", reference.tag)
    if not variant:
        return scratch(reference)
    if variant.startswith("python"):
        return python(reference._replace(tag=variant.removeprefix("python")))
    if variant.startswith("debian"):
        variant = f"{distributions.named(table('images')['newest']['debian']).codename}{variant[6:]}"
    if "slim" in variant or "alpine" in variant:
        return distribution(Reference("", variant, reference.has_digest))
    return buildpack_deps(reference._replace(tag=variant))


def unknown(reference: Reference) -> Image:
    """The name may still hint at a distribution and a Python."""
    words = f"{reference.last_name}:{reference.tag}"
    hinted = distributions.spelled_in(words)
    minor = _PYTHON_HINT.search(words)
    version = f"3.{minor[1]}" if minor else (hinted and hinted.python) or table("images")["assumed"]["python"]
    image = Image(
        reference="",
        python=ImagePython(version, "/usr/local", is_assumed=True),
        has_other_contents=True,
        variables=(("PATH", PATH),),
        has_other_variables=True,
    )
    return replace(image, distribution_name=hinted.name, is_distribution_assumed=True) if hinted else image


def _buildpack_packages(variant: str) -> tuple[str, ...]:
    packages: list[str] = []
    for name, added in table("images")["buildpack-deps"].items():
        packages += added
        if name == variant:
            break
    return tuple(packages)


def _default_suite(version: tuple[int, ...]) -> str:
    full = (*version, _NEWEST_PATCH)[:3]
    suites: dict[str, list[str]] = table("images")["python"]["first_on"]
    for suite, firsts in suites.items():
        releases = [numbers(first) for first in firsts]
        if full >= releases[-1] or any(first[:2] == full[:2] and full >= first for first in releases):
            return suite
    return "debian 10"
