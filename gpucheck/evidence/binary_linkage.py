"""Needs from what a package's libraries link: other libraries, versions of the C runtime, and NumPy."""

from collections.abc import Iterator, Sequence

from gpucheck.data import libraries
from gpucheck.loader.roles import DOMINANT_SHARE
from gpucheck.model.binary import Contents, Library
from gpucheck.model.companion_needs import NumpyAbi
from gpucheck.model.need import Need, RequiresGpu, SharedLibrary, Source, SymbolVersion, Use
from gpucheck.text import numbers
from gpucheck.values import Release, Soname


def outside_libraries(members: Sequence[Library], uses: dict[str, Use], contents: Contents) -> Iterator[Need]:
    """What the libraries need from outside the package. Whether they would find it is for the loader to say."""
    seen = set(contents.provides)
    for library in sorted(members, key=lambda library: (library.path not in uses, -library.size)):
        for name in library.needed:
            if name in seen or libraries.is_always_there(name):
                continue
            seen.add(name)
            use = uses.get(name, Use.OPTIONAL)
            if not libraries.belongs(name, "driver"):
                yield SharedLibrary(soname=Soname.parse(name), source=Source.BINARY, evidence=library.path, use=use)
            elif use is Use.ALWAYS:
                yield RequiresGpu(source=Source.BINARY, evidence=f"{library.path} loads {name}")


def runtime_versions(members: Sequence[Library], uses: dict[str, Use], contents: Contents) -> Iterator[Need]:
    families = ["GLIBC"]
    if all(Soname.parse(name).stem != "libstdc++" for name in contents.provides):
        families += ["GLIBCXX", "CXXABI"]
    newest: dict[tuple[str, Use], tuple[tuple[int, ...], str]] = {}
    for library in members:
        for text in library.symbol_versions:
            family, _, version = text.replace("ABI_DT_RELR", "2.36").partition("_")
            if family in families and numbers(version):
                key = (family, uses.get(text, Use.OPTIONAL))
                newest[key] = max(newest.get(key, ((), "")), (numbers(version), library.path))
    for (family, use), (version_numbers, path) in newest.items():
        if use is Use.ALWAYS or version_numbers > newest.get((family, Use.ALWAYS), ((), ""))[0]:
            yield SymbolVersion(
                family=family, version=Release(version_numbers), source=Source.BINARY, evidence=path, use=use
            )


def numpy_abi(members: Sequence[Library], uses: dict[str, Use]) -> Iterator[Need]:
    """A wheel that also has modules for NumPy 2 chooses between them."""
    if any(library.numpy_abi == 2 for library in members):
        return
    by_use = sorted(members, key=lambda library: uses.get(library.path) is not Use.ALWAYS)
    if old := next((library for library in by_use if library.numpy_abi == 1), None):
        use = Use.ALWAYS if _is_mostly_for_numpy_1(members) else uses.get(old.path, Use.OPTIONAL)
        yield NumpyAbi(major=1, source=Source.BINARY, evidence=old.path, use=use)
    elif old := next((library for library in by_use if library.old_pybind11_numpy), None):
        failure = "errors or wrong results once it is given an array, since its pybind11 is older than 2.12"
        yield NumpyAbi(major=1, failure=failure, source=Source.BINARY, evidence=old.path, confirmed=False)


def _is_mostly_for_numpy_1(members: Sequence[Library]) -> bool:
    """No one module need be the core: there may be a build of it for each kind of CPU."""
    modules = [library for library in members if library.is_module]
    old = sum(module.size for module in modules if module.numpy_abi == 1)
    return old > DOMINANT_SHARE * sum(module.size for module in modules)
