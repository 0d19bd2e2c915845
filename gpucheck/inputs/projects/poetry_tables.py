"""The `[tool.poetry]` tables of a project."""

from collections.abc import Iterator
from pathlib import Path

from packaging.utils import canonicalize_name

from gpucheck.inputs.context import normalized
from gpucheck.inputs.projects import poetry_syntax
from gpucheck.inputs.projects.poetry_syntax import PoetryDependency
from gpucheck.model.markers import parse_marker
from gpucheck.model.sources import IndexPin
from gpucheck.parsing import Table, as_list, as_text, as_texts


class PoetryTables:
    """A project's dependencies, extras, groups and sources, as Poetry spells them."""

    def __init__(self, table: Table, folder: Path) -> None:
        self._table = table
        self._folder = folder
        self._sources: list[Table] = as_list(table.get("source"))
        self.extras: Table = {canonicalize_name(name): names for name, names in table.get("extras", {}).items()}
        self.groups: Table = {canonicalize_name(name): group for name, group in table.get("group", {}).items()}
        if "dev-dependencies" in table:
            self.groups.setdefault("dev", {})

    def main(self) -> list[PoetryDependency]:
        return self._dependencies(self._table.get("dependencies", {}))

    def required(self) -> list[PoetryDependency]:
        return [dependency for dependency in self.main() if not dependency.is_optional]

    def of_extra(self, extra: str) -> list[PoetryDependency]:
        names = normalized(as_texts(self.extras.get(extra)))
        return [dependency for dependency in self.main() if canonicalize_name(dependency.name) in names]

    def of_group(self, group: str) -> list[PoetryDependency]:
        table = self.groups.get(group, {}).get("dependencies", {})
        if group == "dev":
            table = self._table.get("dev-dependencies", {}) | table
        return [dependency for dependency in self._dependencies(table) if not dependency.is_optional]

    def is_optional(self, group: str) -> bool:
        return bool(self.groups.get(group, {}).get("optional"))

    def pins(self, dependencies: list[PoetryDependency]) -> Iterator[IndexPin]:
        """Yield the index of each dependency that names its source."""
        urls = {source["name"]: source.get("url") for source in self._sources}
        for dependency in dependencies:
            if url := urls.get(dependency.source):
                marker = parse_marker(dependency.marker) if dependency.marker else None
                yield IndexPin(canonicalize_name(dependency.name), url, marker)

    def index_options(self) -> Iterator[tuple[str, str]]:
        """A primary source replaces the default index, unless that is listed too, as a source without a URL."""
        searched = [source for source in self._sources if source.get("priority") != "explicit"]
        primary = [source for source in searched if source.get("priority", "primary") in ("primary", "default")]
        if primary and all("url" in source for source in searched):
            yield "index-url", as_text(primary[0]["url"])
        yield from (("extra-index-url", as_text(source["url"])) for source in searched if "url" in source)

    def _dependencies(self, table: Table) -> list[PoetryDependency]:
        return list(poetry_syntax.dependencies(table, self._folder))
