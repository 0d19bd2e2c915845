"""The indexes that uv's settings name, in the order in which it asks them."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from packaging.utils import canonicalize_name

from gpucheck.config import cutoff, viewpoint
from gpucheck.config.uv.layers import Layer, variable_name
from gpucheck.config.uv.settings import Settings, read_layers
from gpucheck.model.sources import Sources, UploadLimit, index_key
from gpucheck.net.urls import is_remote, is_url
from gpucheck.parsing import Table, as_list, as_text, as_texts


class Index(NamedTuple):
    """One `[[index]]` table, or its like from an option or a variable."""

    url: str  # with its login
    name: str = ""
    is_default: bool = False
    is_explicit: bool = False
    is_flat: bool = False
    ignored_errors: tuple[int, ...] = ()
    upload_limits: tuple[UploadLimit, ...] = ()


def of_table(index: Table, layer: Layer) -> Index:
    url = _with_login(index, layer)
    if index.get("explicit") and not index.get("name"):
        raise ValueError("an explicit index needs a name")
    return Index(
        url=url,
        name=as_text(index.get("name", "")),
        is_default=index.get("default") is True,
        is_explicit=index.get("explicit") is True,
        is_flat=index.get("format") == "flat",
        ignored_errors=tuple(map(int, as_list(index.get("ignore-error-codes")))),
        upload_limits=tuple(upload_limits(index.get("exclude-newer"), index.get("exclude-newer-package", {}), url)),
    )


def upload_limits(age: object, by_package: Table, index: str | None = None) -> Iterator[UploadLimit]:
    for name, own in [(None, age), *by_package.items()]:
        if own is not None:
            moment = cutoff.parse("uv's exclude-newer", own, includes_the_day=True)
            yield UploadLimit(name and canonicalize_name(name), moment, index and index_key(index))


def configured(settings: Settings) -> list[Index]:
    """Return every index, the strongest first. Of those with one name, only the first counts."""
    if settings.is_project:
        indexes = _of_layers(settings.layers, settings)
    else:  # Only `uv pip` puts its whole command line before the files.
        indexes = _of_layers(settings.layers[:1], settings) + _of_layers(settings.layers[1:], settings)
    first = {index.name: index for index in reversed(indexes)}
    return [index for index in indexes if not index.name or first[index.name] is index]


def find_links(settings: Settings) -> list[str]:
    def urls(places: Any, layer: Layer) -> Iterator[str]:
        for place in as_texts(places):
            is_as_given = is_remote(place) or place in layer.own_places
            yield from [layer.url(place)] if is_as_given else viewpoint.current().links(place, layer.folder)

    return settings.joined("find-links", urls)


def with_indexes(sources: Sources, settings: Settings) -> Sources:
    """Return the sources with the places that the settings name."""
    indexes = configured(settings)
    default = next((index for index in indexes if index.is_default), None)
    hosts = settings.joined("allow-insecure-host", lambda hosts, _: as_texts(hosts))
    return sources._replace(
        index_url=default.url if default and not default.is_explicit else None,
        no_default_index=bool(default and default.is_explicit),
        extra_index_urls=tuple(index.url for index in indexes if not index.is_default and not index.is_explicit),
        explicit_urls=tuple(index.url for index in indexes if index.is_explicit),
        find_links=tuple(find_links(settings)),
        no_index=settings.first("no-index") is True,
        trusted_hosts=tuple(host.rpartition("://")[2] for host in hosts),
        strategy=settings.choice("index-strategy"),
        flat_indexes=frozenset(index.url for index in indexes if index.is_flat),
        ignored_errors=frozenset((index_key(index.url), code) for index in indexes for code in index.ignored_errors),
        upload_limits=(*sources.upload_limits, *(limit for index in indexes for limit in index.upload_limits)),
        proxies=tuple(settings.joined("proxy-index", lambda tables, layer: _proxies(tables, layer, indexes))),
    )


def _of_layers(layers: list[Layer], settings: Settings) -> list[Index]:
    """The `index` lists of all the layers come before any `extra-index-url`, and those before the `index-url`."""

    def listed(tables: Any, layer: Layer) -> Iterator[Index]:
        for table in as_list(tables):
            yield (None if layer.path else _referred_to(table, settings)) or of_table(table, layer)

    def extras(urls: Any, layer: Layer) -> Iterator[Index]:
        return (Index(layer.url(url)) for url in as_texts(urls))

    def default(url: Any, layer: Layer) -> list[Index]:
        return [Index(layer.url(as_text(url)), is_default=True)]

    return [
        *read_layers(layers, "index", listed),
        *read_layers(layers, "extra-index-url", extras),
        *read_layers(layers, "index-url", default)[:1],
    ]


def _referred_to(given: Table, settings: Settings) -> Index | None:
    """A variable can give, in place of an address, the name that an index has in the files."""
    if is_url(given["url"]) or "name" in given or viewpoint.current().path(given["url"]).exists():
        return None
    named = (index for index in _of_layers(settings.files, settings) if index.name == given["url"])
    return next((index._replace(is_default="default" in given, is_explicit=False) for index in named), None)


def _proxies(tables: Any, layer: Layer, indexes: Iterable[Index]) -> Iterator[tuple[str, str]]:
    urls = {index.name: index.url for index in indexes}
    for table in as_list(tables):
        original = as_text(table["proxy-for"])
        yield index_key(urls.get(original, original)), _with_login(table, layer)


def _with_login(index: Table, layer: Layer) -> str:
    """Return an index's URL, with the login that variables give under its name."""
    url = layer.url(as_text(index["url"]))
    variable = "UV_INDEX_" + variable_name(as_text(index.get("name", "")))
    user, password = (quote(viewpoint.variable(f"{variable}_{part}"), safe="") for part in ("USERNAME", "PASSWORD"))
    takes_login = (user or password) and "@" not in url and not url.startswith("file:")
    return url.replace("://", f"://{user}:{password}@", 1) if takes_login else url
