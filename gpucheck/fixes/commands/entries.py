"""Where a project's file spells each requirement, in all its extras and groups, whether they are installed or not."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gpucheck.fixes.commands import edits
from gpucheck.fixes.commands.toml_file import Keys, TomlFile
from gpucheck.inputs import pep508
from gpucheck.parsing import as_texts
from gpucheck.pypi import metadata

_PIPFILE_SETTINGS = ("source", "requires", "scripts", "pipenv")


class Section(NamedTuple):
    """A list of requirements that a tool's options can name. pixi's features count as groups."""

    file: TomlFile
    kind: Literal["main", "extra", "group"] = "main"
    name: str = ""
    platform: str = ""  # of pixi's `target` tables

    def as_options(self, *, extra: str, group: str) -> list[str]:
        """Return the words that name it, given a tool's options for an extra and for a group."""
        return {"main": [], "extra": [extra, self.name], "group": [group, self.name]}[self.kind]


class Entry(NamedTuple):
    """One requirement: an item of a list, or a key of a table."""

    requirement: Requirement
    section: Section
    keys: Keys  # of the list, or down to its own key
    value: Any  # the item's text, or the key's value
    is_item: bool

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)

    def edit(self, new: Requirement | None, **more: str) -> str:
        """Return the edit that changes or removes it. `more` are further keys for its table."""
        file = self.section.file
        old = file.string(self.keys, self.value) if self.is_item else file.assignment(self.keys)
        if old is None or isinstance(self.value, list):
            further = "".join(f", with `{key} = {edits.toml(value)}`" for key, value in more.items())
            return edits.in_words(file.place_of(self.keys), self.name, str(new) if new else None) + further
        if new is None or self.is_item:
            return old.changed_to(str(new).replace('"', "'") if new else None)
        table = dict(self.value) if isinstance(self.value, dict) else {}
        table.pop("extras", None)
        table |= {"version": str(new.specifier) or "*"} | ({"extras": sorted(new.extras)} if new.extras else {}) | more
        value = table if len(table) > 1 else table["version"]
        return edits.replacing(*old, f"{edits.toml_key(new.name)} = {edits.toml(value)}")


def entries(file: TomlFile) -> list[Entry]:
    """Return the requirements on Python packages of a pyproject.toml, a Pipfile or a pixi.toml."""
    if file.path.name.lower() == "pipfile":
        return list(_of_pipfile(file))
    return [*_of_standard_lists(file), *_of_poetry(file), *_of_pixi(file)]


def pixi_tables(file: TomlFile, key: str) -> Iterator[tuple[Section, Keys]]:
    """Yield each place where pixi's `dependencies` or `pypi-dependencies` can stand."""
    top = pixi_top(file)
    features = [(Section(file, "group", name), (*top, "feature", name)) for name in file.table(*top, "feature")]
    for section, keys in [(Section(file), top), *features]:
        yield section, (*keys, key)
        for platform in file.table(*keys, "target"):
            yield section._replace(platform=platform), (*keys, "target", platform, key)


def pixi_top(file: TomlFile) -> Keys:
    return ("tool", "pixi") if file.path.name == "pyproject.toml" else ()


def _of_standard_lists(file: TomlFile) -> Iterator[Entry]:
    lists: list[tuple[Section, Keys]] = [
        (Section(file), ("project", "dependencies")),
        (Section(file, "group", "dev"), ("tool", "uv", "dev-dependencies")),
    ]
    extras = ("project", "optional-dependencies")
    lists += [(Section(file, "extra", name), (*extras, name)) for name in file.table(*extras)]
    for groups in (("dependency-groups",), ("tool", "pdm", "dev-dependencies")):
        lists += [(Section(file, "group", name), (*groups, name)) for name in file.table(*groups)]
    for section, keys in lists:
        items = file.value(*keys)
        for text in items if isinstance(items, list) else ():
            with suppress(ValueError):  # A fault counts only in a part that is installed.
                if isinstance(text, str):
                    yield Entry(metadata.requirement(text), section, keys, text, is_item=True)


def _of_poetry(file: TomlFile) -> Iterator[Entry]:
    top = ("tool", "poetry")
    if not file.table(*top):
        return
    from gpucheck.inputs.projects import poetry_syntax

    # Beside a standard list, Poetry's table only adds to its items, as with a source.
    tables: list[tuple[Section, Keys]] = [(Section(file, "group", "dev"), (*top, "dev-dependencies"))]
    if file.value("project", "dependencies") is None:
        tables.append((Section(file), (*top, "dependencies")))
    for name in file.table(*top, "group").keys() - file.table("dependency-groups"):
        tables.append((Section(file, "group", name), (*top, "group", name, "dependencies")))
    for section, keys in tables:
        for one in poetry_syntax.dependencies(file.table(*keys), file.path.parent):
            value, requirement = file.value(*keys, one.name), one.as_requirement(file.whole).requirement
            variants = value if isinstance(value, list) else [value]
            is_optional = any(isinstance(variant, dict) and variant.get("optional") for variant in variants)
            own = _poetry_extra(file, one.name) if is_optional and section.kind == "main" else section
            yield Entry(requirement, own, (*keys, one.name), value, is_item=False)


def _poetry_extra(file: TomlFile, name: str) -> Section:
    extras = file.table("tool", "poetry", "extras")
    listing = (extra for extra in extras if canonicalize_name(name) in map(canonicalize_name, as_texts(extras[extra])))
    return Section(file, "extra", next(listing, ""))


def _of_pipfile(file: TomlFile) -> Iterator[Entry]:
    for category in (key for key in file.document if key not in _PIPFILE_SETTINGS):
        group = "dev" if category == "dev-packages" else category
        yield from _of_table(Section(file) if category == "packages" else Section(file, "group", group), (category,))


def _of_pixi(file: TomlFile) -> Iterator[Entry]:
    for section, keys in pixi_tables(file, "pypi-dependencies"):
        yield from _of_table(section, keys)


def _of_table(section: Section, keys: Keys) -> Iterator[Entry]:
    for name, value in section.file.table(*keys).items():
        table = value if isinstance(value, dict) else {"version": value}
        version = str(table.get("version", "*")).strip()
        version = f"=={version}" if version[:1].isdigit() else version.removeprefix("*")
        with suppress(ValueError, TypeError):
            text = pep508.spell(name, as_texts(table.get("extras")), version=version, marker=table.get("markers", ""))
            yield Entry(metadata.requirement(text), section, (*keys, name), value, is_item=False)
