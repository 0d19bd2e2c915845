"""Resolves requirements into an install. Where that fails, it finds each true cause, and resolves the rest."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from packaging.specifiers import SpecifierSet
from resolvelib import Resolver
from resolvelib.resolvers import ResolutionImpossible, ResolutionTooDeep

from gpucheck.errors import FetchError
from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.package import Install, Package
from gpucheck.pypi.candidates import Candidate
from gpucheck.pypi.file_selection import is_pinned
from gpucheck.pypi.finder import Finder
from gpucheck.pypi.provider import Demand, FirstConflicts, Provider, Waived, split
from gpucheck.pypi.resolver_requirement import ResolverRequirement
from gpucheck.text import listed

MAX_ROUNDS = 3000  # of the resolver, and more for each requirement given
MAX_FILES = 1500  # whose metadata is read, and more for each requirement given
_LONG_FILE = 200  # requirements
_MAX_FAILURES = 50
_MAX_RELEASES = 100  # of one project, in the search for dead ends
Chosen = dict[str, tuple[Candidate, frozenset[str]]]


class Resolution:
    """With `explain` off, a failure yields one bare finding, at no further cost."""

    def __init__(self, finder: Finder, *, explain: bool = True) -> None:
        self._finder = finder
        self._explain = explain
        self._waived = Waived()
        self._findings: list[Finding] = []
        self._misses: dict[str, Package] = {}

    def install(self) -> Install:
        finder = self._finder
        try:
            finder.anticipate(finder.roots)
            chosen = self._choose()
            roots = {want.name: want for want in reversed(finder.roots)}
            packages = {
                name: finder.package(*choice)
                for name, choice in chosen.items()
                if choice[0].package.version or choice[0].package.artifact
            }
            findings = [finding for candidate, _ in chosen.values() for finding in candidate.findings]
            findings = [
                f if f.package not in roots else replace(f, location=roots[f.package].location) for f in findings
            ]
            findings += self._older_releases(packages) if self._explain else ()
            findings += _unknown_extras(finder.roots, chosen)
        finally:
            finder.close()
        marked = (
            replace(package, requested=True, location=roots[name].location) if name in roots else package
            for name, package in (self._misses | packages).items()
        )
        return Install(packages=tuple(marked), problems=(*self._findings, *findings))

    def _choose(self) -> Chosen:
        finder = self._finder
        for _ in range(_MAX_FAILURES):
            roots = [want for want in finder.roots if want not in self._waived]
            if self._findings and not self._explain:
                break
            if (frozen := self._as_frozen(roots)) is not None:
                return frozen
            conflicts = FirstConflicts()
            provider = Provider(finder, self._waived, MAX_FILES + 2 * len(roots))
            try:
                result = Resolver(provider, conflicts).resolve(
                    sorted((part for want in roots for part in split(want)), key=lambda want: bool(want.extras)),
                    max_rounds=MAX_ROUNDS + 3 * len(roots),
                )
            except ResolutionImpossible as failure:
                if not (self._explain and self._waive_dead_ends(roots, proven=True)):
                    self._conflict(list(failure.causes), conflicts)
            except ResolutionTooDeep:
                if not (self._explain and self._waive_dead_ends(roots, proven=False)):
                    message = "The search for versions that agree hit its bound. Pin some versions."
                    self._findings.append(Finding(code=Code.NOT_CHECKED, message=message))
                    break
            else:
                chosen: Chosen = {}
                for pick in result.mapping.values():
                    chosen[pick.name] = (pick.candidate, pick.extras | chosen.get(pick.name, (None, frozenset()))[1])
                return chosen
        return {}

    def _as_frozen(self, roots: Sequence[ResolverRequirement]) -> Chosen | None:
        """A file that lists the whole install mostly leaves nothing to search, and the resolver is quadratic in
        its length. None if a dependency is unlisted, or disagrees with the first choice for a requirement."""
        if len(roots) < _LONG_FILE and not all(is_pinned(want.specifier) for want in roots):
            return None
        pinned = ((want.name, next(self._finder.matches([want]), None)) for want in roots)
        chosen: Chosen = {name: (candidate, frozenset()) for name, candidate in pinned if candidate}
        pending, followed = list(roots), set()
        while pending:
            want = pending.pop()
            if want.name not in chosen or not want.accepts(candidate := chosen[want.name][0]):
                return None
            chosen[want.name] = (candidate, chosen[want.name][1] | want.extras)
            if (want.name, want.extras) not in followed:
                followed.add((want.name, want.extras))
                pending += (
                    other for other in self._finder.wants_of(candidate, want.extras) if other not in self._waived
                )
        return chosen

    def _waive_dead_ends(self, roots: Sequence[ResolverRequirement], *, proven: bool) -> bool:
        """Finds requirements that nothing satisfies, and that no release of their dependents avoids."""
        known: dict[ResolverRequirement, list[ResolverRequirement]] = {}

        def dead_ends(want: ResolverRequirement) -> list[ResolverRequirement]:
            if want in known or want in self._waived:
                return known.get(want, [])
            known[want] = []  # A cycle is no dead end.
            of_newest, count = [want], 0
            for count, candidate in enumerate(islice(self._candidates(want), _MAX_RELEASES), 1):
                ends = [end for other in self._finder.wants_of(candidate, want.extras) for end in dead_ends(other)]
                if not ends:
                    return []
                of_newest = ends if count == 1 else of_newest
            known[want] = list(dict.fromkeys(of_newest)) if proven or count < _MAX_RELEASES else []
            return known[want]

        found: list[ResolverRequirement] = []
        with suppress(RecursionError):
            # Roots that match nothing come first: they stop the resolver at once, and cost nothing to find.
            found = [root for root in roots if next(self._candidates(root), None) is None]
            found = found or [end for root in roots for end in dead_ends(root)]
        for want in dict.fromkeys(found):
            self._dead_end(want)
        return bool(found)

    def _candidates(self, want: ResolverRequirement) -> Iterator[Candidate]:
        """A root can admit a yanked file or a pre-release that the requirement alone would not."""
        roots = self._finder.roots_named(want.name)
        is_empty = next(self._finder.matches([want]), None) is None
        return self._finder.matches([want, *roots] if is_empty else [want])

    def _dead_end(self, want: ResolverRequirement) -> None:
        self._waived.add(want)
        if not self._explain:
            self._findings.append(Finding(code=Code.CONFLICT, package=want.name, message=f"Nothing satisfies {want}."))
            return
        constraints = self._finder.constraints.get(want.name, ())
        if constraints and self._would_fit_alone(want):
            limits = listed(f"{other}{f' ({other.location})' if other.location else ''}" for other in constraints)
            message = f"No release that fits satisfies both {want} and the constraint {limits}."
            self._findings.append(
                Finding(code=Code.CONFLICT, package=want.name, message=message, location=want.location)
            )
            return
        miss = self._finder.miss([want])
        asker = f" {want.parent} requires {want}." if want.parent and want.specifier else ""
        fresh = (replace(f, location=want.location, message=f.message + asker) for f in miss.findings)
        self._findings += (finding for finding in fresh if finding not in self._findings)
        if miss.nearest:
            self._misses.setdefault(want.name, self._finder.nearest_miss(miss.nearest))

    def _would_fit_alone(self, want: ResolverRequirement) -> bool:
        """Whether the constraints leave no release at all, where the requirement alone has some."""
        if want.url:
            return False
        versions = list(want.specifier.filter(self._finder.project(want.name).versions, prereleases=True))
        limits = self._finder.constraints[want.name]
        allowed = (v for v in versions if all(limit.specifier.contains(v, prereleases=True) for limit in limits))
        return bool(versions) and next(allowed, None) is None

    def _conflict(self, causes: list[Demand], conflicts: FirstConflicts) -> None:
        name = causes[0].requirement.name
        demands = [d for d in conflicts.by_name.get(name, causes) if d.requirement.name == name]
        demands = demands if len(demands) > 1 else causes
        wants = [demand.requirement for demand in demands if not demand.requirement.exactly]
        if hopeless := [want for want in wants if next(self._finder.matches([want]), None) is None]:
            for want in hopeless:
                self._dead_end(want)
            return
        reasons = (
            f"{d.parent.candidate.package.label} needs {d.requirement}" if d.parent else f"you ask for {d.requirement}"
            for d in demands
            if not d.requirement.exactly
        )
        self._findings.append(
            Finding(
                code=Code.CONFLICT,
                package=name,
                message=f"No {name} that fits the machine satisfies everything: {listed(reasons)}.",
                location=next(filter(None, (want.location for want in reversed(wants))), None),
            )
        )
        self._waived.set_aside(name, next((want for want in self._finder.roots if want.name == name), None))

    def _older_releases(self, packages: Mapping[str, Package]) -> Iterator[Finding]:
        for root in {want.name: want for want in self._finder.roots}.values():
            package = packages.get(root.name)
            chosen = package.artifact.name.version if package and package.artifact else None
            if package is None or chosen is None or root.url or is_pinned(root.specifier):
                continue
            if self._finder.is_given(package) or not self._finder.selector.prefers_newest(root.name):
                continue
            own = (*self._finder.roots_named(root.name), *self._finder.constraints.get(root.name, ()))
            limits = [want.specifier for want in own]
            limits += (
                SpecifierSet(d.specifier)
                for p in packages.values()
                for d in p.requires
                if d.name == root.name and p.ecosystem == "pypi"
            )
            with suppress(FetchError):
                project = self._finder.project(root.name)
                for version in project.versions:
                    if version.base_version == chosen.base_version or version < chosen:
                        break
                    is_live = any(artifact.yanked is None for artifact in project.files(version))
                    if is_live and not version.is_prerelease and all(limit.contains(version) for limit in limits):
                        yield self._fallback(root, str(chosen), str(version))
                        break

    def _fallback(self, root: ResolverRequirement, chosen: str, newest: str) -> Finding:
        want = ResolverRequirement(name=root.name, specifier=SpecifierSet(f"=={newest}"))
        if next(self._finder.matches([want]), None):
            reason = "Its dependencies cannot be satisfied here."
        else:
            reason = " ".join(finding.message for finding in self._finder.miss([want]).findings)
        return Finding(
            code=Code.OLDER_RELEASE,
            severity=Severity.WARNING,
            package=root.name,
            message=f"The installer would silently fall back to {chosen}, since {newest} does not fit. {reason}",
        )


def _unknown_extras(roots: Sequence[ResolverRequirement], chosen: Chosen) -> Iterator[Finding]:
    """An installer only warns of `jax[cuda21]`, and installs the CPU build."""
    for root in (root for root in roots if root.extras and root.name in chosen):
        candidate = chosen[root.name][0]
        # A summary page does not list the extras that have no requirements.
        if candidate.metadata.name and (lacking := sorted(filter(candidate.metadata.lacks_extra, root.extras))):
            has = f" It has {listed(candidate.metadata.extras, 12)}." if candidate.metadata.extras else ""
            message = f"It has no extra named {listed(lacking, last='or')}, which the installer would leave out.{has}"
            yield Finding(
                code=Code.NOT_FOUND,
                severity=Severity.WARNING,
                package=root.name,
                message=message,
                location=root.location,
            )
