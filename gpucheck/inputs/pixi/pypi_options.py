"""The `pypi-options` of a pixi environment, as settings of the uv that pixi holds. uv's own do not apply."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from gpucheck.config import pixi
from gpucheck.config.configuration import Configuration
from gpucheck.config.uv import indexes
from gpucheck.config.uv.settings import checked_choice
from gpucheck.inputs.pixi.manifest import Feature, Manifest
from gpucheck.model.build_settings import BuildSettings
from gpucheck.model.sources import ALL_PACKAGES, PackageSet, Sources, index_key
from gpucheck.net.settings import HttpSettings
from gpucheck.net.urls import to_url
from gpucheck.parsing import Table, as_list, as_text, as_texts


def tables_of(manifest: Manifest, features: Sequence[Feature]) -> list[Table]:
    """Return the options of each feature and then of the workspace: the strongest first."""
    return [table.get("pypi-options", {}) for table in (*(feature.table for feature in features), manifest.workspace)]


def configuration(manifest: Manifest, features: Sequence[Feature], lowest: PackageSet) -> Configuration:
    tables, folder = tables_of(manifest, features), manifest.file.folder
    settings = pixi.load(folder)
    prerelease = checked_choice("prerelease", _first(tables, "prerelease-mode") or "if-necessary-or-explicit")
    index_url, not_isolated = _first(tables, "index-url"), _packages(tables, "no-build-isolation")
    extra_urls = (url for table in tables for url in as_texts(table.get("extra-index-urls")))
    ages = manifest.workspace.get("exclude-newer"), manifest.table.get("pypi-exclude-newer", {})
    sources = Sources(
        resolver="uv",
        ignores_python_caps=True,
        index_url=to_url(as_text(index_url), folder) if index_url else None,
        extra_index_urls=tuple(dict.fromkeys(to_url(url, folder) for url in extra_urls)),
        find_links=tuple(_find_links(tables, folder)),
        strategy=checked_choice("index-strategy", _first(tables, "index-strategy") or "first-index"),
        prerelease=prerelease,
        pre=PackageSet(is_all=prerelease == "allow"),
        only_final=PackageSet(is_all=prerelease == "disallow"),
        only_binary=_packages(tables, "no-build"),
        no_binary=_packages(tables, "no-binary"),
        builds=BuildSettings(none_isolated=not_isolated.is_all, not_isolated=not_isolated.names),
        lowest=lowest,
        upload_limits=tuple(indexes.upload_limits(*ages)),
        proxies=tuple((index_key(url), mirror) for url, mirror in settings.conda.mirrors.items()),
        trusted_hosts=settings.trusted_hosts,
    )
    network = settings.conda.network
    proxy = dict(network.variables).get("HTTPS_PROXY")
    return Configuration(sources, HttpSettings(offline=network.offline, proxy=proxy, keyring=settings.uses_keyring))


def _first(tables: Sequence[Table], key: str) -> Any:
    return next((table[key] for table in tables if key in table), None)


def _packages(tables: Sequence[Table], key: str) -> PackageSet:
    """Join a setting that is true, false or a list of names."""
    values = [table.get(key) or [] for table in tables]
    if True in values:
        return ALL_PACKAGES
    return PackageSet(frozenset(canonicalize_name(name) for names in values for name in as_texts(names)))


def _find_links(tables: Sequence[Table], folder: Path) -> Iterator[str]:
    for table in tables:
        for place in as_list(table.get("find-links")):
            yield to_url(as_text(place.get("url") or place["path"]), folder)
