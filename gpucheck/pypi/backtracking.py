"""pip's search for an install: pin one package after another, and jump back at a dead end.

It takes the same decisions as resolvelib, which pip uses, and the tests hold it to that. resolvelib itself checks every
pin in every round, which takes seconds for 1,000 packages.
"""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import partial

from gpucheck.pypi.candidate import Candidate
from gpucheck.pypi.needed_pins import cycle_that_traps_pip, needed
from gpucheck.pypi.pins import Demands, Pins
from gpucheck.pypi.provider import Asked, Key, Pick, Priority, Provider, TooDeep, key_of, priority
from gpucheck.pypi.resolver_requirement import ResolverRequirement

_PROMOTE_AFTER = 5  # conflicts
_SHARE_FOR_LONG_JUMPS = 0.1  # of the rounds that are left


class Impossible(Exception):
    """No install meets the requirements. `causes` are those of the last conflict."""

    def __init__(self, causes: Iterable[Asked]) -> None:
        self.causes = tuple(causes)


class Backtracking:
    """One search. At a dead end it first jumps back past the pins that seem unrelated to the conflict.

    If such long jumps, which resolvelib calls optimistic, fail or take too long, it returns to before the first of
    them, and goes back one pin at a time.
    """

    def __init__(self, provider: Provider) -> None:
        # The last conflict over a name is among its oldest releases, which no user knows.
        self.first_conflicts: dict[str, tuple[Asked, ...]] = {}
        self.trapping_cycle: list[Key] = []  # where pip would crash after finding the same picks
        self._provider = provider
        self._conflicts: Counter[Key] = Counter()
        self._state = Pins(partial(_priority, provider, self._conflicts))
        self._ever_required_by: dict[Key, set[Key]] = defaultdict(set)
        self._jumps_far = True
        self._before_long_jumps: Pins | None = None

    def resolve(self, requirements: Iterable[ResolverRequirement], max_rounds: int) -> list[Pick]:
        """Return the picks of the install. Raises Impossible or TooDeep."""
        for requirement in requirements:
            demands = self._with(Asked(requirement, None), self._state.demands)
            if not _can_be_met(demands):
                raise Impossible(demands.asked)
            self._state.set_demands(key_of(requirement), demands)
        self._state.begin_level()
        long_jumps_end = None
        for number in range(max_rounds):
            if self._before_long_jumps and long_jumps_end is None:
                long_jumps_end = number + int((max_rounds - number) * _SHARE_FOR_LONG_JUMPS)
            if self._before_long_jumps and number == long_jumps_end:
                self._take_long_jumps_back(self._before_long_jumps)
            elif not self._state.open:
                self.trapping_cycle = cycle_that_traps_pip(self._state)
                return needed(self._state)
            elif causes := self._pin(self._next_key()):
                self._leave_dead_end(causes)
        raise TooDeep

    def _next_key(self) -> Key:
        """Return the package to decide next: one of the last conflict, or else the first by pip's priority."""
        state = self._state
        involved = _involved(state.levels[-1].causes) if len(state.open) > 1 else []
        for key in involved:
            if key not in state.pins:
                self._conflicts[key] += 1
                if self._conflicts[key] == _PROMOTE_AFTER:
                    state.review(key)
        waiting = [key for key in involved if key in state.open]
        return min(waiting, key=state.open.__getitem__) if waiting else state.first_open()

    def _pin(self, key: Key) -> tuple[Asked, ...]:
        """Pin the first pick whose dependencies can be met. If there is none, return what stands against them."""
        causes: dict[int, Asked] = {}
        for pick in self._state.demands[key].picks():
            changed: dict[Key, Demands] = {}
            for requirement in self._provider.dependencies(pick):
                demands = self._with(Asked(requirement, pick), ChainMap(changed, self._state.demands))
                if not _can_be_met(demands):
                    self.first_conflicts.setdefault(requirement.name, demands.asked)
                    causes |= {id(asked): asked for asked in demands.asked}
                    break
                changed[key_of(requirement)] = demands
            else:
                self._accept(pick, changed)
                return ()
        return tuple(causes.values())

    def _with(self, asked: Asked, known: Mapping[Key, Demands]) -> Demands:
        """Return the demands on a package with one more."""
        key = key_of(asked.requirement)
        old = known.get(key, Demands())
        requirements = tuple(dict.fromkeys((*old.requirements, asked.requirement)))
        return self._listed(key, old._replace(asked=(*old.asked, asked), requirements=requirements), known)

    def _listed(self, key: Key, demands: Demands, known: Mapping[Key, Demands]) -> Demands:
        """Return the demands with their picks. A package with extras also has to meet those on it without."""
        plain = known.get(Key(key.name, frozenset())) if key.extras else None
        requirements = demands.requirements + (plain.requirements if plain else ())
        return demands._replace(picks=self._provider.picks(key, requirements, demands.refused))

    def _accept(self, pick: Pick, changed: Mapping[Key, Demands]) -> None:
        state = self._state
        settled = [key for key in changed if key in state.pins and key not in state.open]
        for key, demands in changed.items():
            state.set_demands(key, demands)
        state.pin(pick)
        self._ever_required_by[pick.key].update(changed)
        self._drop_demands_of({key for key in settled if key in state.open})
        state.begin_level()

    def _drop_demands_of(self, unseated: set[Key]) -> None:
        """A pin that no longer fits asks for nothing. As in pip, the picks are not listed again for that."""
        for key in {key for parent in unseated for key in self._ever_required_by[parent]} & self._state.demands.keys():
            demands = self._state.demands[key]
            asked = tuple(one for one in demands.asked if not (one.parent and one.parent.key in unseated))
            requirements = tuple(dict.fromkeys(one.requirement for one in asked))
            self._state.set_demands(key, demands._replace(asked=asked, requirements=requirements))

    def _leave_dead_end(self, causes: tuple[Asked, ...]) -> None:
        if self._jump_back(set(_involved(causes))):
            self._state.levels[-1].causes = causes
        elif self._before_long_jumps:
            self._take_long_jumps_back(self._before_long_jumps)
        else:
            raise Impossible(causes)

    def _jump_back(self, involved: set[Key]) -> bool:
        """Undo pins up to one that may have caused a conflict, and refuse its pick. False if none is left to undo."""
        while len(self._state.levels) >= 3:  # the user's requirements, a pin, and the level that met the dead end
            self._state.undo_level()
            refused = self._undo_to_suspect(involved)
            if refused is None:
                return False
            self._state.begin_level()
            if all(self._refuse(key, candidates) for key, candidates in refused):
                return True
        return False

    def _undo_to_suspect(self, involved: set[Key]) -> list[tuple[Key, frozenset[Candidate]]] | None:
        """Return what had been refused by the time of the last pin that was undone, and then its pick."""
        state = self._state
        while pick := state.levels[-1].pinned:
            is_long_jump = pick.key not in involved
            is_suspect = self._is_suspect(pick, involved)
            refused = [(key, one.refused) for key, one in state.demands.items() if one.refused] if is_suspect else []
            state.undo_level()
            if self._jumps_far and is_long_jump and self._before_long_jumps is None:
                self._before_long_jumps = state.snapshot()
            if is_suspect:
                return [*refused, (pick.key, frozenset([pick.candidate]))]
            if len(state.levels) <= 1:
                break
        return None

    def _is_suspect(self, pick: Pick, involved: set[Key]) -> bool:
        """Whether a jump back ends at this pin."""
        if len(self._state.pins) == 1:
            return True
        if not self._jumps_far and pick.key not in involved:
            return True
        return not involved.isdisjoint(map(key_of, self._provider.dependencies(pick)))

    def _refuse(self, key: Key, candidates: frozenset[Candidate]) -> bool:
        """Rule candidates out. Return whether the package still has one."""
        if (old := self._state.demands.get(key)) is None:
            return True
        demands = self._listed(key, old._replace(refused=old.refused | candidates), self._state.demands)
        self._state.set_demands(key, demands)
        return _can_be_met(demands)

    def _take_long_jumps_back(self, earlier: Pins) -> None:
        self._state, self._before_long_jumps, self._jumps_far = earlier, None, False
        for key in list(earlier.open):  # Conflicts since then have promoted some.
            earlier.review(key)


def _priority(provider: Provider, conflicts: Counter[Key], key: Key, demands: Demands) -> Priority:
    return priority(key, demands.requirements, provider.root_place(key), is_promoted=conflicts[key] >= _PROMOTE_AFTER)


def _can_be_met(demands: Demands) -> bool:
    return next(demands.picks(), None) is not None


def _involved(causes: Iterable[Asked]) -> list[Key]:
    """Return the packages of a conflict, each as often as it is named."""
    return [key_of(part) for asked in causes for part in asked if part]
