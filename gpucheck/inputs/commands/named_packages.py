"""The requirements and files that a line of pip or uv names."""

import posixpath
import re
from collections.abc import Callable, Iterable
from functools import partial

from gpucheck.config.viewpoint import CannotSee
from gpucheck.errors import InputError
from gpucheck.inputs import detect_format, requirement_line, requirements
from gpucheck.inputs.commands.arguments import Given, Word
from gpucheck.inputs.commands.call_viewpoint import CallViewpoint
from gpucheck.inputs.context import InputFile, MissingFile, ReadContext, normalized
from gpucheck.inputs.declared import Declared, merged
from gpucheck.inputs.shell.call import UnknownWord, unknown_value
from gpucheck.model.location import Location
from gpucheck.model.problems.refusals import NotInImage
from gpucheck.net.urls import is_url
from gpucheck.parsing import Table, expecting, parse_toml
from gpucheck.text import clip, listed

ALL_EXTRAS = "*"  # among the extras of the request
_PYLOCK = re.compile(r"(?:.*[/\\])?pylock(\.[^.]+)?\.toml")


class NamedPackages:
    """Adds up what a line names. A part that cannot be read is noted, and the others still count."""

    def __init__(self, context: ReadContext, view: CallViewpoint) -> None:
        self.context = context
        self.gaps: list[str] = []  # for each part that cannot be told, a clause that says why
        self.missing: NotInImage | None = None
        self._view = view
        self._parts: list[Declared] = []

    @property
    def declared(self) -> Declared:
        return merged(self._parts)

    def add(self, declared: Declared) -> None:
        self._parts.append(declared)

    def add_words(self, words: Iterable[Word]) -> None:
        for text, place in words:
            self._read(self._requirement, text, place)

    def add_editables(self, options: Iterable[Given]) -> None:
        for _, text, place in options:
            is_bare = not isinstance(text, UnknownWord) and "@" not in text and not requirement_line.is_reference(text)
            self._read(self._requirement, f"./{text}" if is_bare else text, place)

    def add_files(self, words: Iterable[Word]) -> None:
        for text, place in words:
            self._read(self._file, text, place)

    def add_limits(self, options: Iterable[Given], *, as_overrides: bool = False) -> None:
        for _, text, place in options:
            self._read(partial(self._limits, as_overrides=as_overrides), text, place)

    def add_groups(self, options: Iterable[Given]) -> None:
        for _, text, place in options:
            self._read(self._group, text, place)

    def add_scripts(self, options: Iterable[Given]) -> None:
        for _, text, place in options:
            self._read(lambda path, at: self._script(self._open(path, at)), text, place)

    def _read(self, read: Callable[[str, Location], Declared], text: str, place: Location) -> None:
        if isinstance(text, UnknownWord):
            self.gaps.append(unknown_value(clip(text, 60)))
            return
        try:
            self.add(read(text, place))
        except CannotSee as cause:
            self.gaps.append(str(cause))
        except MissingFile as error:
            if self._view.is_host:
                raise
            self.missing = self.missing or NotInImage(path=error.path, location=place)

    def _requirement(self, text: str, place: Location) -> Declared:
        if not text.strip():
            raise InputError(f"{place}: a requirement is empty")
        path = text.partition("[")[0]
        if re.search(r"\.(txt|in)$", path) and not is_url(path) and self._view.file(path):
            raise InputError(f"{place}: {text} is no package; is -r missing before it?")
        if requirement_line.is_reference(text) and not is_url(text) and self._view.lacks_project(path):
            raise MissingFile(place, str(self._view.absolute(path) / "pyproject.toml"))
        return requirement_line.read(text.strip(), self.context, place)

    def _open(self, path: str, place: Location) -> InputFile:
        return self.context.open_named("/dev/stdin" if path == "-" else path, place)

    def _file(self, path: str, place: Location) -> Declared:
        with_extras = re.fullmatch(r"(.*\.toml)\[(.*)\]", path)
        path, extras = (with_extras[1], tuple(with_extras[2].split(","))) if with_extras else (path, ())
        file = self._open(path, place)
        if _PYLOCK.fullmatch(path):
            return self._pylock(file, extra=extras)
        name = posixpath.basename(path)
        if self.context.request.installer != "uv":
            return requirements.read(file, self.context)
        if name == "pyproject.toml":
            return self._project(file, self.context.extras, (), place)
        if name in ("setup.py", "setup.cfg"):
            raise CannotSee(f"only a build could tell what {path} requires")
        return self._script(file) if name.endswith(".py") else requirements.read(file, self.context)

    def _limits(self, path: str, place: Location, *, as_overrides: bool) -> Declared:
        declared = requirements.read(self._open(path, place), self.context, as_constraints=True)
        return declared._replace(constraints=(), overrides=declared.constraints) if as_overrides else declared

    def _group(self, text: str, place: Location) -> Declared:
        path, _, group = text.rpartition(":")
        file = self._open(path or "pyproject.toml", place)
        if _PYLOCK.fullmatch(path):
            return self._pylock(file, group=(group,))
        return self._project(file, None, normalized([group]), place)

    def _pylock(self, file: InputFile, extra: tuple[str, ...] = (), group: tuple[str, ...] = ()) -> Declared:
        request = self.context.request
        request = request._replace(extra=request.extra + extra, group=group)
        return detect_format.read(file, self.context._replace(request=request))

    def _script(self, file: InputFile) -> Declared:
        from gpucheck.inputs import script

        return script.read(file, self.context._replace(request=self.context.request._replace(installer="pip")))

    def _project(
        self, file: InputFile, extras: frozenset[str] | None, groups: tuple[str, ...], place: Location
    ) -> Declared:
        """Read a project's dependencies with these extras, or without `extras` its groups alone."""
        from gpucheck.inputs.projects.folders import ProjectWalk
        from gpucheck.inputs.projects.project import Project

        with expecting(file.path, "pyproject.toml"):
            document = parse_toml(file.text, file.path)
            if extras is None:
                document = _without_dependencies(document)
            project = Project(file, document)
            chosen = frozenset(project.extras) if ALL_EXTRAS in (extras or ()) else extras or frozenset()
            if unknown := [*chosen.difference(project.extras), *set(groups).difference(project.groups)]:
                kind = "extra" if extras else "group"
                raise InputError(f"{place}: {file.path} has no {kind} {listed(sorted(unknown))}")
            walk = ProjectWalk(uses_uv=self.context.request.installer == "uv")
            return walk.of_project(project, project, chosen, groups)


def _without_dependencies(document: Table) -> Table:
    tools = {name: table for name, table in document.get("tool", {}).items() if name == "uv"}
    project = {key: value for key, value in document.get("project", {}).items() if key != "dynamic"}
    return document | {"project": project | {"dependencies": []}, "tool": tools}
