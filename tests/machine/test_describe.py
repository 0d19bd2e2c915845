"""The options that replace parts of a machine, and what follows from them."""

import gpucheck
from gpucheck.machine.describe import describe
from gpucheck.model.request import Request
from tests.support.packages import LINUX, wheel


def test_a_jetson_release_gives_its_cuda_and_its_driver_number_does_not(server, check, write):
    server.add(wheel("a-cu12"))
    orin = {"platform": "linux-aarch64", "gpus": ["Orin"], "driver": "540.4.0"}
    assert check("a-cu12", "--machine", write("m.json", orin | {"jetson": "35.4.1"})).codes() == {"driver-too-old"}
    assert check("a-cu12", "--machine", write("m.json", orin), "--require-gpu").exit == 4


def test_a_broken_driver_is_an_error(server, check, write):
    server.add(wheel("a-cu12", "1", LINUX))
    machine = write(
        "m.json", {"platform": "linux-64", "python": "3.12", "gpus": [{"vendor": "nvidia", "problem": "no module"}]}
    )
    assert check("a-cu12", "--machine", machine).outcome == (1, {"driver-broken"})
    assert check("a-cu12", "--machine", machine, "--driver", "550").exit == 0


def test_options_replace_parts_and_nothing_of_the_host_leaks():
    foreign = gpucheck.to_json(gpucheck.describe_machine(platform="linux-aarch64", python="3.13t", driver="580.65"))
    assert foreign == {
        "schema": 1,
        "name": None,
        "platform": "linux_aarch64",
        "cuda": "13.0",
        "driver": "580.65",
        "rocm": None,
        "python": {"implementation": "cpython", "version": "3.13", "abi": "cp313t"},
        "gpus": [{"name": None, "arch": None, "vendor": "nvidia"}],
        "libraries": None,
    }
    assert gpucheck.describe_machine().libraries
    assert gpucheck.describe_machine(gpu="T4").libraries is None


def test_a_given_card_keeps_the_hosts_rocm(host):
    (machine,) = describe(Request(gpu=("gfx1100",)), host({"opt/rocm/.info/version": "6.2.4-139"})).complete.result()
    assert ([gpu.arch for gpu in machine.gpus], machine.rocm) == (["gfx1100"], "6.2.4")
