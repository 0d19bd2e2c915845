"""Needs from what a package's libraries hold and load, told apart by how much of the package depends on each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from gpucheck.binary import naming
from gpucheck.data import cuda, libraries
from gpucheck.evidence import labels
from gpucheck.model.binary import MINOR_SHARE, Contents, Library
from gpucheck.model.gpu_code import sorted_targets
from gpucheck.model.need import Need, NeedKind, Source, Use
from gpucheck.text import dotted, numbers

_DOMINANT_SHARE = 2 / 3


def binary_needs(contents: Contents) -> list[Need]:
    if not contents.inspected:
        return []
    own = [library for library in contents.libraries if not naming.is_vendor(library.path)]
    variants = naming.alternatives(library.path for library in own) or _by_runtime(own)
    common = [library for library in own if library.path not in variants]
    found = list(_needs(common, contents, use_bundled=not variants))
    for label in dict.fromkeys(label for label in variants.values() if label != "cpu"):
        members = [library for library in own if variants.get(library.path) == label]
        needs = list(_needs(members, contents, use_bundled=False))
        if (named := labels.in_label(label)) and not any(n.kind is named[0] and n.value for n in needs):
            needs.append(Need(kind=named[0], value=named[1], source=Source.BINARY, evidence=members[0].path))
        # Whichever alternative is loaded, it is loaded for the GPU.
        found += (
            replace(need, variant=label, use=Use.ON_GPU if need.use is Use.ALWAYS else need.use)
            for need in needs
            if need.kind is not NeedKind.GPU
        )
    return found


def _by_runtime(own: Sequence[Library]) -> dict[str, str]:
    """Libraries for different runtimes cannot share a process, so they are alternatives whatever their names."""
    runtimes = {
        library.path: f"{need.kind}{need.value.partition('.')[0]}"
        for library in own
        for need in _linked_backends([library])
        if need.value
    }
    return runtimes if len(set(runtimes.values())) > 1 else {}


def _needs(members: Sequence[Library], contents: Contents, *, use_bundled: bool) -> Iterator[Need]:
    main = _main_gpu_library(members)
    yield from _backends(members, main, contents if use_bundled else Contents())
    if main:
        unread = max((library.size for library in members if not library.complete and not library.code), default=0)
        is_decisive = main.complete or any(group.is_general for group in main.code)
        yield Need(
            kind=NeedKind.GPU_CODE,
            value=" ".join(dict.fromkeys(t.name for t in sorted_targets({t for g in main.code for t in g.targets}))),
            source=Source.BINARY,
            evidence=main.path,
            confirmed=is_decisive and unread <= main.size * MINOR_SHARE,
            sampled=not main.complete,
            code=main.code,
        )
    uses = _uses(members, main)
    yield from _libraries(members, uses, contents)
    yield from _symbol_versions(members, uses, contents)
    if linked := next((library for library in members if library.torch_abi), None):
        yield Need(kind=NeedKind.TORCH_ABI, value=linked.torch_abi or "", source=Source.BINARY, evidence=linked.path)


def _main_gpu_library(members: Iterable[Library]) -> Library | None:
    """Of the large ones, that which is built for the most architectures: the others are for special purposes."""
    with_code = [library for library in members if library.code]
    # One with `a` targets alone is for special GPUs, whatever its size.
    with_code = [library for library in with_code if any(group.width for group in library.code)] or with_code
    largest = max((library.size for library in with_code), default=0)
    rivals = (library for library in with_code if library.size * MINOR_SHARE >= largest)
    return max(rivals, key=lambda library: (max(group.width for group in library.code), library.size), default=None)


def _linked_backends(members: Iterable[Library]) -> Iterator[Need]:
    for library in members:
        for name in library.needed:
            yield from _backend_of(name, f"{library.path} loads {name}")


def _backend_of(name: str, evidence: str) -> Iterator[Need]:
    major = libraries.parse(name).major
    if libraries.belongs(name, "versioned_as_cuda") and major:
        # Up to CUDA 10 the soname of the runtime has the minor too.
        exact = dotted(numbers(name.partition(".so.")[2])[:2]) if major <= 10 else ""
        version = exact or (labels.cuda_version(str(major)) if major > 20 else str(major)) or ""
        yield Need(kind=NeedKind.CUDA, value=version, source=Source.BINARY, evidence=evidence)
    elif libraries.belongs(name, "hip"):
        yield Need(kind=NeedKind.ROCM, value=str(major or ""), source=Source.BINARY, evidence=evidence)
    elif libraries.belongs(name, "xpu"):
        yield Need(kind=NeedKind.XPU, source=Source.BINARY, evidence=evidence)
    elif libraries.belongs(name, "cuda") or libraries.parse(name).stem in ("libcuda", "libnvcuda"):
        yield Need(kind=NeedKind.CUDA, source=Source.BINARY, evidence=evidence)


def _backends(members: Sequence[Library], main: Library | None, bundled: Contents) -> Iterator[Need]:
    ordered = sorted(members, key=lambda library: (library is not main, -library.size))
    found = list(_linked_backends(ordered))
    if main:
        targets = [target for group in main.code for target in group.targets]
        is_cuda = any(target.number for target in targets)
        newest_isa = max((target.isa for target in targets), default=())
        # Old hand-written PTX says little of the toolkit, so a linked runtime overrules it.
        toolkit = main.toolkit or dotted(cuda.toolkit_of(newest_isa) or ())
        compiled = Need(
            kind=NeedKind.CUDA if is_cuda else NeedKind.ROCM,
            value=toolkit if is_cuda else "",
            source=Source.BINARY,
            evidence=main.path,
            sampled=not main.complete,
        )
        runtime = next((need for need in found if need.kind is compiled.kind and need.value), None)
        agrees = runtime is None or f"{compiled.value}.".startswith(f"{runtime.value}.")
        found = [compiled if agrees else runtime or compiled, *(need for need in found if need.kind is compiled.kind)]
    if not any(need.value for need in found):
        for library in bundled.libraries:
            found += (
                _backend_of(library.basename, f"it bundles {library.basename}")
                if naming.is_vendor(library.path)
                else ()
            )
    if found:
        yield next((need for need in found if need.value), found[0])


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
                    yield Need(kind=NeedKind.GPU, source=Source.BINARY, evidence=f"{library.path} loads {name}")
            elif not is_dll or libraries.belongs(name, "cuda", "rocm", "torch"):  # Windows has the other DLLs.
                yield Need(
                    kind=NeedKind.LIBRARY,
                    value=name,
                    source=Source.BINARY,
                    evidence=library.path,
                    use=use,
                    # Its own run path may find a toolkit that is not on the loader's.
                    confirmed=not any(path.startswith("/usr/local/cuda") for path in library.search_paths),
                )


def _symbol_versions(members: Sequence[Library], uses: dict[str, Use], contents: Contents) -> Iterator[Need]:
    families = ["GLIBC"]
    if all(libraries.parse(name).stem != "libstdc++" for name in contents.provides):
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
            value = f"{family}_{dotted(version_numbers)}"
            yield Need(kind=NeedKind.SYMBOL_VERSION, value=value, source=Source.BINARY, evidence=path, use=use)
