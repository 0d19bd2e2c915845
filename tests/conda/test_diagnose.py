"""The causes of a failed solve."""

import pytest

from tests.support.packages import record


@pytest.mark.parametrize(
    ("specs", "code", "words"),
    [
        (["absent"], "not-found", "No channel has"),
        (["cupy>=2"], "not-found", "newest releases are 1.0"),
        (["broken"], "not-found", "gone >=2"),
        (["old", "cupy"], "conflict", "cannot be installed together"),
    ],
)
def test_failures_that_no_machine_would_mend(check, channel, specs, code, words):
    run = check("-c", channel, *specs)
    assert run.outcome == (1, {code})
    assert words in run.finding(code)["message"]


@pytest.mark.parametrize(
    ("depends", "machine", "code"),
    [
        ("__cuda", "--gpu none", "no-gpu"),
        ("__cuda 11.8.*", "--cuda 12.4", "conflict"),
        ("__cuda_arch >=8.0", "--gpu V100 --gpu H100", "gpu-arch"),
        ("__cuda_arch <9", "--gpu H100", "gpu-arch"),
        ("__glibc <2.30", "--gpu none", "libc"),
    ],
)
def test_a_failed_solve_is_never_a_pass(server, check, depends, machine, code):
    channel = server.channel("ch", [record("app", depends=["nccl"]), record("nccl", depends=[depends])])
    assert check("-c", channel, "app", *machine.split()).outcome == (1, {code})


def test_the_solvers_account_is_for_verbose_output(process, channel):
    arguments = ("-c", channel, "frontend", "--cuda", "11.8")
    assert "└─" in process(*arguments, "-v").err
    assert process(*arguments).err == ""


def test_a_python_spec_that_a_package_has_no_build_for(channel, check):
    run = check("python=3.10", "cupy", "-c", channel, python=None)
    assert (run.outcome, run.finding("python-version")["package"]) == ((1, {"python-version"}), "cupy")


def test_the_solvers_account_names_the_cause(server, check):
    records = [record("x", "1"), record("x", "2"), record("one", depends=["x 1"]), record("two", depends=["x 2"])]
    records += [record("both", depends=["one", "two"]), record("for-windows", depends=["__win"]), record("aside")]
    channel = ("-c", server.channel("ch", records), "--no-fixes")
    assert check("for-windows", *channel).finding("os")["message"] == "It is not for this OS: it needs __win."
    assert check("both", *channel).finding("conflict")["message"].startswith("Its own dependencies conflict.")
    assert check("aside", "one", "two", *channel).finding("conflict")["message"].startswith("one and two cannot be")
