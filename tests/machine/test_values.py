"""GPUs as people name them."""

import pytest

import gpucheck
from gpucheck.data import gpus


@pytest.mark.parametrize(
    ("name", "arch"),
    [
        *[
            ("A10", "sm_86"),
            ("NVIDIA A100-SXM4-80GB", "sm_80"),
            ("Jetson Nano", "sm_53"),
            ("Jetson Orin Nano", "sm_87"),
        ],
        *[("Quadro RTX 6000", "sm_75"), ("RTX A6000", "sm_86"), ("RTX 6000 Ada", "sm_89"), ("RTX PRO 6000", "sm_120")],
        *[("gtx1080ti", "sm_61"), ("GeForce GTX TITAN X", "sm_52"), ("RX 7900XTX", "gfx1100"), ("RTX 6000", None)],
        *[("GeForce GTX 780M", "sm_30"), ("Radeon 780M", "gfx1103"), ("GeForce 820M", None), ("T400", "sm_75")],
        *[("GTX Titan Xp", "sm_61"), ("GTX TITAN X (Pascal)", "sm_61"), ("8xH100", "sm_90"), ("RTX 4090D", "sm_89")],
        *[("NVIDIA RTX 4000 SFF Ada Generation", "sm_89"), ("Radeon 9070 XT", "gfx1201"), ("R9600D", "gfx1201")],
    ],
)
def test_gpu_names(name, arch):
    assert gpus.arch_of(name) == arch


def test_cards_as_people_write_them(write):
    machine = gpucheck.describe_machine(platform="linux-64", gpu=["A100, V100", "Intel Arc A40"])
    assert [(gpu.vendor, gpu.arch) for gpu in machine.gpus] == [
        ("nvidia", "sm_80"),
        ("nvidia", "sm_70"),
        ("intel", None),
    ]
    file = write("m.json", {"platform": "linux-64", "gpus": [{"name": "V100", "vendor": "nvidia"}]})
    assert gpucheck.describe_machine(machine=file).gpus[0].arch == "sm_70"
