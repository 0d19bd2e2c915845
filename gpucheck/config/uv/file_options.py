"""Applies the options of requirements files as uv does: they come after all of its own settings, and undo none."""

from collections.abc import Iterable

from packaging.utils import canonicalize_name

from gpucheck.config.options import with_options
from gpucheck.errors import InputError
from gpucheck.model.sources import ALL_PACKAGES, PackageSet, Sources, index_key
from gpucheck.net.urls import shown


def with_file_options(sources: Sources, options: tuple[tuple[str, str], ...]) -> Sources:
    """Return the sources after the options, of which they record those that had an effect."""
    url = _only_index_url(value for name, value in options if name == "index-url")
    takes_url = url and not (sources.index_url or sources.no_default_index)
    added = [option for option in options if option[0] in ("extra-index-url", "find-links", "no-index")]
    only_binary = _widened(sources.only_binary, (value for name, value in options if name == "only-binary"))
    no_binary = _widened(sources.no_binary, (value for name, value in options if name == "no-binary"))
    kept = {"extra-index-url", "find-links", "no-index", "only-binary", "no-binary", "index-url" if takes_url else ""}
    return with_options(sources, added)._replace(
        index_url=url if takes_url else sources.index_url,
        # A package that one of the two names is an exception to the other's `:all:`.
        only_binary=only_binary._replace(exceptions=no_binary.names),
        no_binary=no_binary._replace(exceptions=only_binary.names),
        options_in_files=tuple(option for option in options if option[0] in kept),
    )


def _only_index_url(urls: Iterable[str]) -> str | None:
    first, *others = {index_key(url): url for url in urls}.values() or [None]
    if first and others:
        raise InputError(f"uv refuses files that name two index URLs: {shown(first)} and {shown(str(others[0]))}")
    return first


def _widened(packages: PackageSet, words: Iterable[str]) -> PackageSet:
    names = {canonicalize_name(word) for word in words} - {":none:"}
    return ALL_PACKAGES if packages.is_all or ":all:" in names else PackageSet(packages.names | names)
