"""Long chains of libraries, and packages that share one walk of them."""

from tests.support.linked import library, module
from tests.support.packages import LINUX, save, wheel


def test_a_fault_at_the_end_of_a_chain_deeper_than_the_stack_reaches_each_module(check, tmp_path):
    size = 1200
    files = {f"a/lib{n}.so": library(needed=[f"lib{n + 1}.so"], rpath="$ORIGIN") for n in range(size)}
    files[f"a/lib{size}.so"] = library(calls=["absent"])
    files |= {f"a/m{n}.so": module(f"m{n}", needed=[f"lib{n}.so"], rpath="$ORIGIN") for n in (0, size)}
    run = check(save(tmp_path, wheel("a", tag=LINUX, files=files)))
    assert run.finding("undefined-symbol")["evidence"] == [f"a/lib{size}.so"]
    assert run.exit == 1


def extension(name, **linkage):
    files = {f"{name}/__init__.py": "from . import _C", f"{name}/_C.so": module("_C", **linkage)}
    return wheel(name, tag=LINUX, files=files)


def test_each_package_meets_first_the_deepest_fault_in_its_own_order(check, tmp_path):
    files = {f"base/lib{name}.so": library(calls=[f"absent_{name}"]) for name in "xy"}
    wheels = [wheel("base", tag=LINUX, files=files)]
    wheels += (
        extension(order, needed=[f"lib{n}.so" for n in order], rpath="$ORIGIN/../base") for order in ("xy", "yx")
    )
    run = check(*(save(tmp_path, one) for one in wheels))
    evidence = {finding["package"]: finding["evidence"] for finding in run.findings("undefined-symbol")}
    assert (evidence["xy"], evidence["yx"]) == (["base/liby.so"], ["base/libx.so"])


def test_one_packages_rpath_does_not_serve_another(check, tmp_path):
    """Both load libouter, which finds libinner only by an RPATH that it inherits."""
    files = {"base.libs/libouter.so": library(needed=["libinner.so"]), "base.libs/libinner.so": library()}
    wheels = [wheel("base", tag=LINUX, files=files)]
    wheels += (
        extension(kind, needed=["libouter.so"], **{kind: "$ORIGIN/../base.libs"}) for kind in ("rpath", "runpath")
    )
    run = check(*(save(tmp_path, one) for one in wheels))
    assert [one["package"] for one in run.result["findings"] if "libinner.so" in one["message"]] == ["runpath"]
