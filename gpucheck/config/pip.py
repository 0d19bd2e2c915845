"""pip's configuration: its files, weakest first, then its variables."""

import os
import sys
from pathlib import Path

from gpucheck.errors import InputError
from gpucheck.model.sources import Limits, Sources
from gpucheck.net.settings import HttpSettings
from gpucheck.net.urls import to_url
from gpucheck.parsing import read_text

_FLAGS = ("no-index", "pre", "prefer-binary", "no-deps", "require-hashes")
_PLACES = ("index-url", "extra-index-url", "find-links")
_WORDS = ("trusted-host", "no-binary", "only-binary", "all-releases", "only-final")
_ALIASES = {"default-timeout": "timeout", "pypi-url": "index-url", "no-dependencies": "no-deps"}


def load(prefix: Path | None) -> tuple[Sources, HttpSettings, Limits]:
    values = _values(prefix)
    sources = Sources()
    for option in _PLACES:
        for place in values.get(option, "").split():
            sources.apply(option, to_url(place))
    for option in _WORDS:
        for word in values.get(option, "").split():
            sources.apply(option, word)
    for option in _FLAGS:
        if values.get(option, "").lower() in ("1", "y", "yes", "t", "true", "on"):
            sources.apply(option, "")
    if age := values.get("uploaded-prior-to"):
        from gpucheck.config import cutoff

        sources.uploaded_before[":all:"] = cutoff.parse("pip's uploaded-prior-to", age, includes_the_day=False)
    bundles = (values.get("cert"), *map(os.environ.get, ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")))
    defaults = HttpSettings()
    settings = HttpSettings(
        timeout=number("pip's timeout", values.get("timeout")) or defaults.timeout,
        retries=min(int(number("pip's retries", values.get("retries", str(defaults.retries)))), defaults.retries),
        proxy=values.get("proxy"),
        ca_bundle=next((os.path.expanduser(path) for path in bundles if path), None),  # noqa: PTH111
        client_cert=values.get("client-cert"),
        keyring=values.get("keyring-provider") != "disabled",
    )
    return sources, settings, Limits(values.get("constraint", "").split())


def number(name: str, text: str | None) -> float:
    try:
        value = float(text or 0)
    except ValueError:
        value = -1
    if not 0 <= value < 10**6:
        raise InputError(f"{name} is {text}, which is not a usable number")
    return value


def _values(prefix: Path | None) -> dict[str, str]:
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in filter(os.path.isfile, _files(prefix)):
        import configparser

        parser = configparser.RawConfigParser()
        try:
            parser.read_string(read_text(path), str(path))
        except configparser.Error as error:
            line = getattr(error, "lineno", None) or getattr(error, "errors", [(1,)])[0][0]
            raise InputError(f"{path}:{line}: pip's configuration is not valid INI") from None
        for name, section in sections.items():
            section.update((_option(key), value) for key, value in (parser.items(name) if name in parser else ()))
    variables = {_option(name[4:]): value for name, value in os.environ.items() if name.startswith("PIP_")}
    return {key: value for layer in (*sections.values(), variables) for key, value in layer.items() if value}


def _option(key: str) -> str:
    option = key.lower().replace("_", "-").removeprefix("--")
    return _ALIASES.get(option, option)


def _files(prefix: Path | None) -> list[Path]:
    env, home = os.environ, Path(os.path.expanduser("~"))  # noqa: PTH111
    named = env.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    if sys.platform == "win32":
        system = [Path(env.get("PROGRAMDATA", "C:/ProgramData"), "pip")]
        user = [home / "pip", Path(env.get("APPDATA", home), "pip")]
    elif sys.platform == "darwin":
        library = home / "Library/Application Support/pip"
        system = [Path("/Library/Application Support/pip")]
        user = [home / ".pip", library if library.is_dir() else home / ".config/pip"]
    else:
        system = [Path(folder, "pip") for folder in (env.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]
        system.append(Path("/etc"))
        user = [home / ".pip", Path(env.get("XDG_CONFIG_HOME") or home / ".config", "pip")]
    folders = [*system, *([] if named and Path(named).exists() else user), *filter(None, [prefix])]
    return [folder / name for folder in folders] + ([Path(named)] if named else [])
