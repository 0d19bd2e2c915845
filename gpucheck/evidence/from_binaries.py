"""Needs from what a package's libraries hold and load, told apart by how much of the package depends on each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from gpucheck.binary import naming
from gpucheck.data import cuda, libraries
from gpucheck.evidence import labels
from gpucheck.model.binary import MINOR_SHARE, Contents, Library
from gpucheck.model.need import (
    Backend,
    GpuCode,
    Need,
    RequiresGpu,
    Runtime,
    SharedLibrary,
    Source,
    SymbolVersion,
    TorchAbi,
    Use,
    of_kind,
)
from gpucheck.text import numbers
from gpucheck.values import UNKNOWN_RELEASE, Release, Soname

_DOMINANT_SHARE = 2 / 3


def binary_needs(contents: Contents) -> list[Need]:
    if not contents.inspected:
        return []
    own = [library for library in contents.libraries if not naming.is_vendor(library.path)]
    label_of = naming.alternatives(library.path for library in own) or _by_runtime(own)
    common = [library for library in own if library.path not in label_of]
    found = list(_needs(common, contents, use_bundled=not label_of))
    for label in dict.fromkeys(label for label in label_of.values() if label != "cpu"):
        found += _of_alternative(label, [library for library in own if label_of.get(library.path) == label], contents)
    return found


def _of_alternative(label: str, members: Sequence[Library], contents: Contents) -> Iterator[Need]:
    needs = list(_needs(members, contents, use_bundled=False))
    named = labels.in_label(label)
    if named and not any(need.runtime is named.runtime and need.version for need in of_kind(needs, Backend)):
        needs.append(named.as_need(Source.BINARY, members[0].path))
    for need in needs:
        # Whichever alternative is loaded, it is loaded for the GPU.
        if not isinstance(need, RequiresGpu):
            yield replace(need, alternative=label, use=Use.ON_GPU if need.use is Use.ALWAYS else need.use)


def _by_runtime(own: Sequence[Library]) -> dict[str, str]:
    """Libraries for different runtimes cannot share a process, so they are alternatives whatever their names."""
    runtimes = {
        library.path: f"{need.runtime}{need.version.major}"
        for library in own
        for need in _linked_backends([library])
        if need.version
    }
    return runtimes if len(set(runtimes.values())) > 1 else {}


def _needs(members: Sequence[Library], contents: Contents, *, use_bundled: bool) -> Iterator[Need]:
    main = _main_gpu_library(members)
    if built_for := _backend(members, main, contents.libraries if use_bundled else ()):
        yield built_for
    if main:
        yield _gpu_code(main, members)
    uses = _uses(members, main)
    yield from _libraries(members, uses, contents)
    yield from _symbol_versions(members, uses, contents)
    if linked := next((library for library in members if library.torch_abi), None):
        yield TorchAbi(abi="old" if linked.torch_abi == "old" else "new", source=Source.BINARY, evidence=linked.path)


def _gpu_code(main: Library, members: Sequence[Library]) -> GpuCode:
    unread = max((library.size for library in members if not library.complete and not library.code), default=0)
    is_decisive = main.complete or any(group.is_general for group in main.code)
    return GpuCode(
        groups=main.code,
        source=Source.BINARY,
        evidence=main.path,
        confirmed=is_decisive and unread <= main.size * MINOR_SHARE,
        sampled=not main.complete,
    )


def _main_gpu_library(members: Iterable[Library]) -> Library | None:
    """Of the large ones, that which is built for the most architectures: the others are for special purposes."""
    with_code = [library for library in members if library.code]
    # One with `a` targets alone is for special GPUs, whatever its size.
    with_code = [library for library in with_code if any(group.width for group in library.code)] or with_code
    largest = max((library.size for library in with_code), default=0)
    rivals = (library for library in with_code if library.size * MINOR_SHARE >= largest)
    return max(rivals, key=lambda library: (max(group.width for group in library.code), library.size), default=None)


def _linked_backends(members: Iterable[Library]) -> Iterator[Backend]:
    for library in members:
        for name in library.needed:
            if label := _runtime_of(Soname.parse(name)):
                yield label.as_need(Source.BINARY, f"{library.path} loads {name}")


def _bundled_backends(bundled: Iterable[Library]) -> Iterator[Backend]:
    for library in bundled:
        if naming.is_vendor(library.path) and (label := _runtime_of(Soname.parse(library.basename))):
            yield label.as_need(Source.BINARY, f"it bundles {library.basename}")


def _runtime_of(soname: Soname) -> labels.Label | None:
    """The runtime that a vendor's library belongs to."""
    name, major = soname.name, soname.major
    if libraries.belongs(name, "versioned_as_cuda") and major:
        # Up to CUDA 10 the soname of the runtime has the minor too.
        with_minor = Release.parse(name.partition(".so.")[2]).series if major <= 10 else None
        by_major = labels.cuda_version(str(major)) if major > 20 else Release((major,))
        return labels.Label(Runtime.CUDA, with_minor or by_major)
    if libraries.belongs(name, "hip"):
        return labels.Label(Runtime.ROCM, Release((major,)) if major else UNKNOWN_RELEASE)
    if libraries.belongs(name, "xpu"):
        return labels.Label(Runtime.XPU)
    if libraries.belongs(name, "cuda") or soname.stem in ("libcuda", "libnvcuda"):
        return labels.Label(Runtime.CUDA)
    return None


def _backend(members: Sequence[Library], main: Library | None, bundled: Sequence[Library]) -> Backend | None:
    """What the libraries are built for: by their device code, what they load, or else what the wheel bundles."""
    found = list(_linked_backends(sorted(members, key=lambda library: (library is not main, -library.size))))
    if main:
        compiled = _compiled_for(main)
        found = [need for need in found if need.runtime is compiled.runtime]
        linked = next((need for need in found if need.version), None)
        # Old hand-written PTX says little of the toolkit, so a linked runtime overrules it.
        if linked is None or compiled.version.is_within(linked.version):
            found.insert(0, compiled)
    found += _bundled_backends(bundled)
    return max(found, key=lambda need: bool(need.version), default=None)


def _compiled_for(library: Library) -> Backend:
    targets = [target for group in library.code for target in group.targets]
    label = labels.Label(Runtime.ROCM)
    if any(target.arch.capability for target in targets):
        by_ptx = cuda.toolkit_of(max(target.isa for target in targets)) or ()
        label = labels.Label(Runtime.CUDA, Release.parse(library.toolkit) or Release(by_ptx))
    return replace(label.as_need(Source.BINARY, library.path), sampled=not library.complete)


def _uses(members: Sequence[Library], main: Library | None) -> dict[str, Use]:
    """For each library of the wheel, and each name that one needs, how much of the package depends on it."""
    by_name = {name: library for library in members for name in (library.basename, library.soname) if name}

    def closure(start: Library) -> set[str]:
        seen, pending = {start.path}, [start]
        while pending:
            library = pending.pop()
            seen.update(library.symbol_versions)
            for name in set(library.needed) - seen:
                seen.add(name)
                if name in by_name:
                    seen.add(by_name[name].path)
                    pending.append(by_name[name])
        return seen

    def shared(entries: Sequence[Library], weigh: Callable[[Library], int]) -> set[str]:
        """What every entry point loads, or one that outweighs the rest together."""
        weights = list(map(weigh, entries))
        dominant = [e for e, weight in zip(entries, weights, strict=True) if weight >= _DOMINANT_SHARE * sum(weights)]
        return set.intersection(*map(closure, dominant or entries)) if entries else set()

    def with_all_it_loads(module: Library) -> int:
        """A package's core module can be a stub of a few kilobytes in front of its libraries. In a sample,
        what those load in turn is not known, so no module can be said to outweigh another."""
        return sum(sizes.get(path, 0) for path in closure(module)) if is_read_whole else 1

    sizes = {library.path: library.size for library in members}
    is_read_whole = all(library.complete for library in members)
    loaded = {name for library in members for name in library.needed}
    roots = [m for m in members if not {m.basename, m.soname} & loaded and (m.linked or not m.complete)]
    modules = [m for m in roots if m.is_module or not m.basename.startswith("lib") or ".cpython-" in m.basename]
    with_code = [library for library in members if library.code]
    on_gpu = shared(with_code, lambda library: library.size) & closure(main) if main else set()
    return dict.fromkeys(on_gpu, Use.ON_GPU) | dict.fromkeys(shared(modules or roots, with_all_it_loads), Use.ALWAYS)


def _libraries(members: Sequence[Library], uses: dict[str, Use], contents: Contents) -> Iterator[Need]:
    seen = set(contents.provides) | {name for library in members for name in library.on_run_path}
    for library in sorted(members, key=lambda library: (library.path not in uses, -library.size)):
        for name in library.needed:
            is_dll = name.lower().endswith(".dll")
            if name in seen or libraries.belongs(name, "base"):
                continue
            seen.add(name)
            use = uses.get(name, Use.OPTIONAL)
            if libraries.belongs(name, "driver"):
                if use is Use.ALWAYS:
                    yield RequiresGpu(source=Source.BINARY, evidence=f"{library.path} loads {name}")
            elif not is_dll or libraries.belongs(name, "cuda", "rocm", "torch"):  # Windows has the other DLLs.
                yield SharedLibrary(
                    soname=Soname.parse(name),
                    source=Source.BINARY,
                    evidence=library.path,
                    use=use,
                    # Its own run path may find a toolkit that is not on the loader's.
                    confirmed=not any(path.startswith("/usr/local/cuda") for path in library.search_paths),
                )


def _symbol_versions(members: Sequence[Library], uses: dict[str, Use], contents: Contents) -> Iterator[Need]:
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
