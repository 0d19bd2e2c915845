"""uv's configuration: what its layers of settings add up to."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from gpucheck.config import builds, torch_backend, unmodelled, viewpoint
from gpucheck.config.configuration import Configuration, Limits, number
from gpucheck.config.uv import indexes, layers
from gpucheck.config.uv.layers import Layer
from gpucheck.config.uv.settings import Settings, checked_choice, read_layers
from gpucheck.model.location import Location
from gpucheck.model.request import Request
from gpucheck.model.sources import ALL_PACKAGES, IndexPin, PackageSet, Sources, StatedRequirements, TorchIndexes
from gpucheck.net.settings import HttpSettings
from gpucheck.parsing import Table, as_list, as_text, as_texts, expecting
from gpucheck.text import with_safe_logins


def load(
    request: Request, folder: Path | None, *, is_project: bool, direct: Iterable[str], script: tuple[str, Table] | None
) -> Configuration:
    """Read uv's configuration, with the run's options.

    `direct` names the packages that the user asks for. `script` is a script's path and its `[tool.uv]`.
    """
    own = Layer(script[0], script[1]) if script else None
    settings = Settings(request, folder, is_project=is_project, script=own)
    sources = indexes.with_indexes(_resolver_settings(settings, direct), settings)
    # A project takes its constraints, overrides and exclusions from its own file alone.
    own = own or (layers.of_pyproject(folder / "pyproject.toml") if is_project and folder else None)
    limiting = list(filter(None, [own])) if is_project else settings.files
    excluded = read_layers(limiting, "exclude-dependencies", lambda entries, _: _plain(entries))
    commands = ["uv", "uv sync" if is_project else "uv pip", *([] if direct or not is_project else ["uv.lock"])]
    return Configuration(
        sources=sources._replace(excluded=frozenset(map(canonicalize_name, excluded))),
        http=_http_settings(settings),
        constraints=_limits(limiting, "constraint-dependencies", "UV_CONSTRAINT", settings),
        overrides=_limits(limiting, "override-dependencies", "UV_OVERRIDE", settings),
        exclusions=_files_in("UV_EXCLUDE", settings),
        upgrades=settings.first("upgrade") is True,
        reinstalls=settings.first("reinstall") is True,
        unmodelled=(*_unmodelled(settings, commands, request), *_scoped_limits(limiting)),
    )


def without_sources(project_folder: Path | None, *, is_project: bool = True) -> PackageSet:
    """Return the packages for which `[tool.uv.sources]` is switched off."""
    return Settings(Request(), project_folder, is_project=is_project).packages("no-sources")


def named_index_pin(package: str, index_name: str, projects: Iterable[tuple[Table, Path]]) -> IndexPin | None:
    """Pin a package to a named index. `projects` are the `[tool.uv]` and folder of a project, then of its root."""
    files = (Layer(str(folder / "pyproject.toml"), settings) for settings, folder in projects)
    for layer in (layers.of_command(Request(), is_project=True), *files):
        for table in as_list(layer.settings.get("index")):
            if table.get("name") == index_name:
                index = indexes.of_table(table, layer)
                return IndexPin(package, index.url, is_flat=index.is_flat)
    return None


def _resolver_settings(settings: Settings, direct: Iterable[str]) -> Sources:
    prerelease = settings.choice("prerelease")
    own_prereleases = settings.by_package("prerelease-package").items()
    lowest = {"lowest": ALL_PACKAGES, "lowest-direct": PackageSet(frozenset(direct))}
    limits = indexes.upload_limits(settings.first("exclude-newer"), settings.by_package("exclude-newer-package"))
    backend = None if settings.is_project else settings.first("torch-backend")  # `uv lock` ignores it.
    backend = settings.script.settings.get("torch-backend") if settings.script else backend
    sources = Sources(
        resolver="uv",
        ignores_python_caps=True,
        one_hash_requires_all=False,
        lowest=lowest.get(settings.choice("resolution"), PackageSet()),
        prerelease=prerelease,
        prerelease_of_packages=tuple((name, checked_choice("prerelease", mode)) for name, mode in own_prereleases),
        pre=PackageSet(is_all=prerelease == "allow"),
        only_final=PackageSet(is_all=prerelease == "disallow"),
        fork_strategy=settings.choice("fork-strategy"),
        only_binary=_joined(settings.packages("no-build"), _listed_as_for_pip(settings, "only-binary")),
        no_binary=_joined(settings.packages("no-binary"), _listed_as_for_pip(settings, "no-binary")),
        upload_limits=tuple(limits),
        stated=tuple(settings.joined("dependency-metadata", lambda tables, _: stated_requirements(tables))),
        no_deps=settings.first("no-deps") is True,
        require_hashes=settings.first("require-hashes") is True,
        torch_backend=torch_backend.checked(backend) if backend else None,
        torch=torch_backend.unchosen() if backend else TorchIndexes(),
    )
    for layer in settings.layers:
        with expecting(layer.place, "uv configuration"):
            sources = sources._replace(builds=builds.with_uv_layer(sources.builds, layer.settings))
    return sources


def _listed_as_for_pip(settings: Settings, name: str) -> PackageSet:
    """Read a list of packages, in which `:all:` stands for all and `:none:` undoes what came before."""
    packages = PackageSet()
    for word in settings.joined(name, lambda words, _: [] if isinstance(words, bool) else as_texts(words)):
        if word == ":all:":
            packages = packages._replace(is_all=True)
        else:
            packages = PackageSet() if word == ":none:" else packages.including(canonicalize_name(word))
    return packages


def _joined(one: PackageSet, other: PackageSet) -> PackageSet:
    return ALL_PACKAGES if one.is_all or other.is_all else PackageSet(one.names | other.names)


def stated_requirements(tables: object) -> Iterator[StatedRequirements]:
    """Read the tables of `dependency-metadata`."""
    for table in as_list(tables):
        yield StatedRequirements(
            package=canonicalize_name(table["name"]),
            version=as_text(table.get("version", "")),
            requires=tuple(as_texts(table.get("requires-dist"))),
        )


def _limits(layers: list[Layer], name: str, variable: str, settings: Settings) -> Limits:
    texts = read_layers(layers, name, lambda entries, layer: ((one, Location(layer.place)) for one in _plain(entries)))
    return Limits(_files_in(variable, settings), tuple(texts))


def _files_in(variable: str, settings: Settings) -> tuple[str, ...]:
    return () if settings.is_project else tuple(with_safe_logins(viewpoint.variable(variable)).split())


def _plain(entries: object) -> list[str]:
    """Return a list's requirements, without the tables that hold for the dependencies of one package alone."""
    return [as_text(entry) for entry in as_list(entries) if not isinstance(entry, dict)]


def _scoped_limits(layers: list[Layer]) -> Iterator[str]:
    for name in ("override-dependencies", "exclude-dependencies"):
        if any(read_layers(layers, name, lambda entries, _: (isinstance(one, dict) for one in as_list(entries)))):
            yield f"the tables in {name}"


def _unmodelled(settings: Settings, commands: list[str], request: Request) -> Iterator[str]:
    variables = viewpoint.current().variables
    values: dict[str, object] = {name: value for name, value in variables.items() if name.startswith("UV_")}
    for layer in reversed(settings.files):
        pip_table = {} if settings.is_project else layer.settings.get("pip", {})
        values |= layer.settings | {f"pip.{name}": value for name, value in pip_table.items()}
    return unmodelled.among(values, commands, request)


def _http_settings(settings: Settings) -> HttpSettings:
    env, defaults = viewpoint.current().variables, HttpSettings()
    retries = number("UV_HTTP_RETRIES", env.get("UV_HTTP_RETRIES") or str(defaults.retries))
    return HttpSettings(
        offline=settings.first("offline") is True,
        timeout=number("UV_HTTP_TIMEOUT", env.get("UV_HTTP_TIMEOUT")) or defaults.timeout,
        retries=min(int(retries), defaults.retries),
        ca_bundle=env.get("SSL_CERT_FILE") or env.get("SSL_CERT_DIR") or None,
        client_cert=env.get("SSL_CLIENT_CERT") or None,
        keyring=settings.first("keyring-provider") == "subprocess",
    )
