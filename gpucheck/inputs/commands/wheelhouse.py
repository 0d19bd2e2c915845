"""A folder that `pip wheel` or `pip download` fills, and that a later line installs from.

The folder counts as an environment, so its source builds are judged where they happen. The later line takes over
its packages, and then resolves as usual.
"""

import posixpath
from pathlib import PurePosixPath

from packaging.requirements import Requirement

from gpucheck.config.viewpoint import CannotSee
from gpucheck.inputs.commands.arguments import Arguments, Word
from gpucheck.inputs.commands.call_viewpoint import CallViewpoint
from gpucheck.inputs.commands.named_packages import NamedPackages
from gpucheck.inputs.declared import Declared, merged
from gpucheck.inputs.shell.call import Call
from gpucheck.inputs.shell.files import Unseen
from gpucheck.inputs.shell.session import Session
from gpucheck.model.requirements import UserRequirement
from gpucheck.model.sequence import CopyEnvironment, ResumeStage
from gpucheck.model.systems.system import StartImage
from gpucheck.net.urls import is_remote


class Wheelhouse(Unseen):
    """A folder of wheels whose names are not known, with the requirements that they were made from."""

    stage: str
    environment: str | None  # None: only a project's own wheel was built
    declared: Declared
    gaps: list[str]  # what could not be told of it


def fill(folder: PurePosixPath, environment: str | None, named: NamedPackages, call: Call, session: Session) -> None:
    """Note that a command has put the files of these requirements into a folder."""
    earlier, declared = _at(folder, session), named.declared
    house = Wheelhouse(f"its files are made at {call.line.location}")
    stages = [one.stage for one in session.actions if isinstance(one, StartImage | ResumeStage)]
    house.stage, house.environment = stages[-1] if stages else "", environment
    own = Declared(requirements=tuple(map(_by_name, declared.requirements)), local_projects=declared.local_projects)
    is_added = earlier is not None and (
        None in (earlier.environment, environment) or earlier.environment == environment
    )
    house.declared = merged([earlier.declared, own]) if earlier and is_added else own
    if earlier and environment is None:
        house.stage, house.environment = earlier.stage, earlier.environment
    house.gaps = [*(earlier.gaps if earlier else ()), *named.gaps]
    session.files.make_folder(folder, rest=house)


def _by_name(asked: UserRequirement) -> UserRequirement:
    """What came from a repository or an archive is a wheel now."""
    if not asked.requirement.url or asked.requirement.url.endswith(".whl"):
        return asked._replace(hashes=frozenset())
    requirement = Requirement(str(asked.requirement))
    requirement.url = None
    return asked._replace(requirement=requirement, hashes=frozenset())


def _at(folder: PurePosixPath, session: Session) -> Wheelhouse | None:
    found = session.files.find(folder / "*.whl")
    return found if isinstance(found, Wheelhouse) else None


class Wheelhouses:
    """The wheelhouses that one line installs from."""

    def __init__(self, arguments: Arguments, view: CallViewpoint, session: Session) -> None:
        """`self.arguments` are the line's without the words and links that lead to them."""
        self._view, self._session = view, session
        links = {one: self._linked(one.value) for one in arguments.given("find-links")}
        words = {word: self._holding(word) for word in arguments.words}
        self._links = [house for house in links.values() if house]
        self._whole = [house for house in words.values() if house]
        self.arguments = Arguments(
            tuple(one for one in arguments.options if not links.get(one)),
            tuple(word for word in arguments.words if not words[word]),
        )

    @property
    def are_used(self) -> bool:
        return bool(self._whole or self._links)

    def add_to(self, named: NamedPackages) -> None:
        """Add what the wheels stand for. Raises CannotSee if the line may take only some of them."""
        asked = {one.name for one in named.declared.requirements}
        for house in self._links:
            own = {one.name for one in house.declared.requirements if not (one.of_folder or one.requirement.marker)}
            if house not in self._whole and not asked.issuperset(own):
                raise CannotSee(f"it takes only some of the wheels in a folder, and {house.reason}")
        for house in (*self._whole, *self._links):
            is_wanted = house in self._whole or asked.intersection(dict(house.declared.local_projects))
            named.add(house.declared if is_wanted else Declared())
            named.gaps += house.gaps

    def take_over(self, environment: str, call: Call) -> None:
        for stage, source in dict.fromkeys((one.stage, one.environment) for one in (*self._whole, *self._links)):
            if source is not None:
                self._session.actions.append(CopyEnvironment(call.line, stage, source, environment, merges=True))

    def _linked(self, place: str) -> Wheelhouse | None:
        return None if is_remote(place) else _at(self._view.absolute(place), self._session)

    def _holding(self, word: Word) -> Wheelhouse | None:
        """Return the folder of which a word names every wheel, or the only one that was asked for."""
        pattern = posixpath.basename(word.text)
        if is_remote(word.text) or not (pattern.endswith(".whl") or "*" in pattern):
            return None
        house = _at(self._view.absolute(word.text).parent, self._session)
        if house is None or pattern in ("*", "*.whl"):
            return house
        names = {one.name for one in house.declared.requirements if not one.of_folder}
        names |= dict(house.declared.local_projects).keys()
        start = pattern.lower().replace("_", "-").split("*")[0]
        return house if all(start.startswith(name) or name.startswith(start) for name in names) else None
