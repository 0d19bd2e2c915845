"""The environment after the install: what is there can supply a library, and can be broken by what arrives."""

import pytest

from tests.loader.test_symbols import NUMPY_1, SET_DEVICE, SET_DEVICE_LATER, extension_of_torch, provider, torch
from tests.support.packages import wheel


def user_of_b(shop, **more):
    built_against, _ = provider(shop, defines=["b_new"])
    return shop.extension("a", links=[built_against], calls=["b_new"], rpath="$ORIGIN/../b", **more)


def test_an_installed_package_supplies_a_library_without_being_required(shop):
    shop.install(provider(shop, defines=["b_new"])[1])
    assert not shop.agree("import a", user_of_b(shop))[1]


@pytest.mark.parametrize(("defines", "works"), [(SET_DEVICE, True), (SET_DEVICE_LATER, False)])
def test_an_upgrade_of_torch_under_an_extension(shop, defines, works):
    shop.install(torch(shop, "2.7.1", SET_DEVICE)[1], extension_of_torch(shop))
    run, error = shop.agree("import ext", torch(shop, "2.8.0", defines)[1])
    assert (not error) == works
    assert works or (run.finding("torch-abi")["package"], run.versions["ext"]) == ("ext", "1.0")


def test_a_downgrade_that_takes_a_library_away(shop):
    shop.install(provider(shop, "2.0", defines=["b_new"])[1], user_of_b(shop))
    run, _ = shop.agree("import a", shop.wheel("b", {"b/libb.so.0": shop.library("libb.so.0")}))
    assert run.finding("missing-library")["package"] == "a"


@pytest.mark.parametrize(("defines", "works"), [(["b_new"], True), (["b_old"], False)])
def test_a_wheel_that_writes_over_anothers_file(shop, defines, works):
    shop.install(provider(shop, defines=["b_new"])[1], user_of_b(shop))
    twin = shop.wheel("twin", {"b/libb.so.1": shop.library("libb.so.1", defines=defines)})
    assert (not shop.agree("import a", twin)[1]) == works


def test_a_fault_that_was_there_before_does_not_fail_the_install(shop):
    shop.install(provider(shop, "1.0")[1], user_of_b(shop))
    assert shop.outcome_of("import a")
    shop.server.add(provider(shop, "2.0")[1], shop.extension("other"))
    assert shop.verdict("b==2.0", "other", "--strict").result["findings"] == []
    assert shop.verdict("a").codes() == {"undefined-symbol"}


def test_an_upgrade_of_numpy_under_an_old_module(shop):
    shop.install(wheel("numpy", "1.26"), shop.extension("a", source=NUMPY_1, requires=["numpy"]))
    shop.server.add(wheel("numpy", "2.4"))
    assert shop.verdict("numpy==2.4").finding("numpy-abi")["package"] == "a"


def test_a_requirement_that_the_install_leaves_unmet_is_a_warning(shop):
    shop.install(wheel("lib", "1"), wheel("app", requires=["lib<2"]))
    shop.server.add(wheel("lib", "2"))
    run = shop.verdict("lib==2")
    assert (run.exit, run.finding("conflict")["package"], run.codes("warning")) == (0, "app", {"conflict"})


def test_a_cpu_build_written_over_the_gpu_build(shop):
    shop.install(wheel("onnxruntime-gpu", "1.30"))
    shop.server.add(wheel("onnxruntime", "1.30"))
    assert shop.verdict("onnxruntime", "--gpu", "H100", "--driver", "580").outcome == (1, {"mixed-cuda"})
    assert shop.verdict("onnxruntime", "--gpu", "none").exit == 0


@pytest.mark.parametrize("is_still_used", [False, True])
def test_the_old_cudnn_that_an_upgrade_of_torch_leaves_behind(shop, is_still_used):
    def cudnn(cuda, *defines):
        library = shop.library("libcudnn.so.9", defines=defines, source=f"char padding[{cuda}000] = {{1}};")
        return shop.wheel(f"nvidia-cudnn-cu{cuda}", {"nvidia/cudnn/lib/libcudnn.so.9": library}, "9.1")

    shop.install(cudnn(12), wheel("torch", "2.90", requires=["nvidia-cudnn-cu12"]))
    shop.install(wheel("other", requires=["nvidia-cudnn-cu12"] if is_still_used else []))
    upgrade = wheel("torch", "2.91", requires=["nvidia-cudnn-cu13"])
    run, _ = shop.agree("pass", upgrade, dependencies=[cudnn(13, "cudnnNew")])
    assert run.finding("mixed-cuda")["severity"] == ("warning" if is_still_used else "note")


def test_a_clash_in_an_environment_gets_no_fix_that_changes_nothing(shop):
    shop.install(wheel("cupy-cuda12x", "13.0"), wheel("cupy-cuda13x", "13.0"))
    run = shop.check("--installed", "--python", shop.python, "--gpu", "H100", "--driver", "580", local=True)
    assert "mixed-cuda" in run.codes()
    assert not [fix for fix in run.result["fixes"] if fix["checked"]]


def test_an_edit_of_an_installed_package_is_seen_through_the_cache(shop):
    absent = shop.library("libabsent.so.1")
    shop.install(shop.extension("a", links=[absent]))
    assert shop.verdict("--installed", "--cache-dir", "cache").exit == 1
    [source] = shop.python.parents[1].glob("lib/*/site-packages/a/__init__.py")
    source.write_text("try:\n    from . import _core\nexcept ImportError:\n    pass\n")
    assert (shop.outcome_of("import a"), shop.verdict("--installed", "--cache-dir", "cache").exit) == ("", 0)


@pytest.mark.parametrize(
    ("required", "arrives", "exit"), [("<1.0", "1.0.1", 1), ("<2", "1.0.1", 0), ("==1.0.0rc6", "1.0.0rc6", 0)]
)
def test_a_requirement_that_a_package_checks_as_it_is_imported(shop, required, arrives, exit):
    shop.install(wheel("huggingface-hub", "0.36"), wheel("transformers", requires=[f"huggingface-hub{required}"]))
    shop.server.add(hub := wheel("huggingface-hub", arrives))
    assert shop.verdict(f"huggingface-hub=={arrives}").exit == exit
    shop.install(hub)
    assert shop.verdict("--installed").exit == exit


def test_runtime_wheels_that_write_different_files_do_not_clash(shop):
    library = shop.library("libcusparseLt.so.0")
    old = shop.wheel("nvidia-cusparselt-cu12", {"cusparselt/lib/libcusparseLt.so.0": library}, "0.6.2")
    new = shop.wheel("nvidia-cusparselt-cu13", {"nvidia/cusparselt/lib/libcusparseLt.so.0": library}, "0.8.1")
    shop.install(old)
    assert not shop.agree("pass", new)[0].codes()
