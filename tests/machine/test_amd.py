"""AMD GPUs, on generated system trees."""

import pytest

from gpucheck.machine import amd
from tests.machine.conftest import answer


def kfd(*versions):
    nodes = [
        "simd_count 0\ngfx_target_version 0",
        *(f"simd_count 8\nvendor_id 4098\n{v and f'gfx_target_version {v}'}" for v in versions),
    ]
    return {f"sys/class/kfd/kfd/topology/nodes/{n}/properties": text for n, text in enumerate(nodes)} | {"dev/kfd": ""}


@pytest.mark.parametrize(
    ("files", "env", "expected"),
    [
        (kfd(90010, 120001), {}, ["gfx90a", "gfx1201"]),
        (kfd(""), {}, [None]),
        (kfd(100301), {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}, ["gfx1030"]),
        (kfd(100301), {"HSA_OVERRIDE_GFX_VERSION": "10.3"}, "broken"),
        (kfd(90402, 110000), {"ROCR_VISIBLE_DEVICES": "1"}, ["gfx1100"]),
        (kfd(90402), {"HIP_VISIBLE_DEVICES": ""}, []),
        ({key: text for key, text in kfd(90402).items() if key != "dev/kfd"}, {}, []),
    ],
)
def test_amd_through_kfd(host, files, env, expected):
    assert answer(amd.detect(host(files, **env))) == expected


@pytest.mark.parametrize(
    ("path", "text", "version"), [(".info/version", "6.2.4-139", "6.2.4"), ("core/.info/version", "10.0.0", "10.0.0")]
)
def test_the_rocm_version(host, path, text, version):
    assert amd.detect(host({f"opt/rocm/{path}": text})).rocm == version
