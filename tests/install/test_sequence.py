"""Commands in order: the verdict is on what the last one leaves."""

import pytest

from tests.support.locks import uv_lock
from tests.support.packages import sdist, torch_releases, wheel

T4 = ("--gpu", "T4", "--driver", "535.104")
H100 = ("--gpu", "H100", "--driver", "580.65")


@pytest.fixture(autouse=True)
def releases(server, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", server.index)
    server.add(*torch_releases())
    server.add(wheel("lib", "1.0"), wheel("lib", "2.0"), wheel("tool"), wheel("uv"))
    server.add(wheel("old", requires=["lib<2"]), wheel("new", requires=["lib>=2", 'tool; extra == "x"']))


def statuses(done):
    return [step["status"] for step in done.result["steps"]]


def test_a_later_step_replaces_the_torch_that_was_pinned(check, write):
    done = check(write("setup.sh", "pip install torch==2.9.1\necho next\npip install torchvision\n"), *T4)

    assert done.outcome == (1, {"driver-too-old"})
    finding = done.finding("driver-too-old")
    assert finding["location"] == {"file": "setup.sh", "line": 3}
    assert "`pip install torchvision` (setup.sh:3) brings torch 2.14.1" in finding["message"]
    assert "2.9.1 of `pip install torch==2.9.1` (setup.sh:1)" in finding["message"]
    assert done.result["steps"][1]["removed"] == {"torch": "2.9.1"}


def test_one_command_keeps_the_pin_that_two_would_undo(check):
    assert check("pip install torch==2.9.1 torchvision", *T4).versions["torchvision"] == "0.24.1"


def test_a_pin_that_is_undone_warns_even_where_the_result_runs(check):
    done = check("pip install torch==2.9.1 && pip install torchvision", *H100)
    assert done.exit == 0
    assert "asks for torch==2.9.1" in done.finding("conflict")["message"]


def test_a_pin_that_the_user_changes_is_no_conflict(check):
    done = check("pip install lib==1.0 && pip install lib==2.0")
    assert (done.versions, done.result["findings"]) == ({"lib": "2.0"}, [])


def test_a_later_step_can_mend_an_earlier_one(check):
    done = check("pip install torch && pip install torch==2.9.1", *T4)
    assert (done.exit, done.codes("warning")) == (0, set())
    assert done.versions["nvidia-cuda-runtime"] == "13.0.1"  # It stays, and nothing loads it.


@pytest.mark.parametrize(("first", "last", "exit_code"), [("", "-gpu", 0), ("-gpu", "", 1)])
def test_of_two_builds_that_write_the_same_files_the_later_wins(check, server, first, last, exit_code):
    server.add(wheel("onnxruntime", "1.20.0"), wheel("onnxruntime-gpu", "1.20.0"))
    done = check(f"pip install onnxruntime{first} && pip install onnxruntime{last}", *H100)
    assert (done.exit, len(done.findings("mixed-cuda"))) == (exit_code, exit_code)


@pytest.mark.parametrize(
    ("last", "said"), [("pip install new", "replaces that with 2.0"), ("pip uninstall -y lib", "removes that")]
)
def test_a_requirement_that_is_undone_names_both_commands(check, last, said):
    finding = check(f"pip install old && {last}").finding("conflict")
    assert (finding["package"], finding["severity"]) == ("old", "warning")
    assert "`pip install old`" in finding["message"] and f"`{last}` {said}" in finding["message"]


def test_an_extra_of_what_is_already_there_is_installed(check):
    assert "tool" in check("pip install new && pip install 'new[x]'").versions


def test_what_is_uninstalled_is_not_judged(check):
    done = check("pip install torch tool && pip uninstall -y torch nvidia-cuda-runtime", *T4)
    assert (done.exit, done.versions) == (0, {"tool": "1.0"})


def test_a_step_that_fails_is_not_mended_by_a_later_one(check):
    done = check("pip install lib==9 && pip install lib")
    assert (done.exit, statuses(done)) == (1, ["failed", "applied"])


@pytest.mark.parametrize(
    ("first", "version", "taken"), [("lib==9", "1.0", ["failed", "applied"]), ("lib", "2.0", ["applied", "skipped"])]
)
def test_a_fallback_runs_only_after_a_failure(check, first, version, taken):
    done = check(f"pip install {first} || pip install lib==1.0")
    assert (done.exit, done.versions, statuses(done)) == (0, {"lib": version}, taken)


def test_an_outage_is_not_a_failure_that_the_script_tolerates(check, server, monkeypatch):
    monkeypatch.setenv("PIP_RETRIES", "0")
    server.fail("/simple/lib", 503)
    assert check("pip install tool; pip install lib || true").exit == 4


def test_a_source_build_that_may_fail_leaves_the_environment_in_doubt(check, server):
    server.add(sdist("built"))
    done = check("pip install tool; pip install built || true")
    assert (done.exit, statuses(done), done.codes("warning")) == (0, ["applied", "not-followed"], {"not-checked"})


def test_an_error_that_an_unfollowed_step_could_change_is_unknown(check):
    done = check('pip install torch && pip install "$(./choose)"', *T4)
    assert done.outcome == (4, {"not-checked"})
    assert done.finding("driver-too-old")["severity"] == "warning"


def test_a_pin_after_an_unfollowed_step_is_certain(check):
    assert check('pip install "$(./choose)" && pip install torch==2.14.1', *T4).outcome == (1, {"driver-too-old"})


def test_what_an_unfollowed_step_could_change_is_not_ticked(command):
    machine = ("--platform", "manylinux_2_35_x86_64", "--python", "3.12", *H100)
    assert "✓ Python" in command("-v", "pip install torch", *machine).out
    assert "? Python" in command("-v", 'pip install torch && pip install "$(./choose)"', *machine).out


def test_tools_alone_beside_an_unfollowed_install_do_not_pass(check):
    assert check('pip install uv && pip install "$(./choose)"').exit == 4


def test_the_verdict_is_on_the_environment_that_is_active_at_the_end(check):
    made = "python -m venv a && python -m venv b && a/bin/pip install torch && b/bin/pip install lib"
    assert check(f"{made} && . a/bin/activate", *T4).exit == 1
    done = check(f"{made} && . b/bin/activate", *T4)
    assert (done.exit, done.versions) == (0, {"lib": "2.0"})
    assert "only for whether it installs" in done.finding("not-checked")["message"]


def test_a_failure_in_another_environment_counts(check):
    assert check("python -m venv a && a/bin/pip install lib==9 && pip install lib").exit == 1


def test_a_lock_leaves_its_own_packages_whatever_came_before(check, server, write):
    write("pyproject.toml", '[project]\nname = "project"\nversion = "0"\ndependencies = ["lib"]\n')
    write("uv.lock", uv_lock(server, wheel("lib", "1.0")))
    done = check('uv venv && uv pip install tool "$(./choose)" && uv sync --frozen')
    assert (done.outcome, done.versions, done.codes("warning")) == ((0, set()), {"lib": "1.0"}, set())


def test_a_runtime_that_is_left_over_has_the_line_that_brought_it(check, server, write):
    for torch, major in (("2.7.1", 12), ("2.15.0", 13)):
        cudnn = wheel(f"nvidia-cudnn-cu{major}", f"9.{major}", "py3-none-manylinux2014_x86_64")
        server.add(cudnn, wheel("torch", torch, requires=[f"nvidia-cudnn-cu{major}"]))
    script = "".join(f"pip install torch=={version}\n" for version in ("2.7.1", "2.15.0", "2.7.1"))
    assert check(write("setup.sh", script), *H100).finding("mixed-cuda")["location"]["line"] == 2
