"""The step that installs a conda lock file."""

import json
from pathlib import Path

import pytest

BASE = "https://conda.example.org/ch"


URLS = [f"{BASE}/noarch/cuda-version-13.0-h0_0.conda", f"{BASE}/linux-64/pytorch-2.13.0-cuda130_py312_0.conda"]


DEPENDS = ["__cuda", "__glibc >=2.28", "cuda-version >=13,<14"]


CONDA_LOCKS = {
    "linux-64.lock": "# platform: linux-64\n@EXPLICIT\n" + "".join(f"{url}#{'0' * 32}\n" for url in URLS),
    "conda-lock.yml": "version: 1\npackage:\n"
    + "".join(
        f"- name: x\n  manager: conda\n  platform: linux-64\n  url: {url}\n  dependencies: {{}}\n" for url in URLS
    ),
    "pixi.lock": f"""version: 7
platforms:
- {{name: p1, subdir: linux-64, virtual-packages: [__cuda=13.0]}}
environments:
  default:
    packages:
      p1: {json.dumps([{"conda": url} for url in URLS])}
packages:
- conda: {URLS[0]}
- conda: {URLS[1]}
  depends: {json.dumps(DEPENDS)}
""",
}


@pytest.mark.parametrize("name", CONDA_LOCKS)
def test_conda_lock_files_need_no_channel(check, write, name):
    path = write(name, CONDA_LOCKS[name])
    assert check(path, "--offline", "--gpu", "T4", "--cuda", "13.0").exit == 0
    finding = check(path, "--offline", "--cuda", "12.8").finding("driver-too-old")
    assert (finding["package"], finding["location"]["file"]) == ("pytorch", name)
    assert any(
        word in line
        for line in Path(path).read_text().splitlines()[finding["location"]["line"] - 1 :][:4]
        for word in ["pytorch"]
    )
    assert check(path, "--offline", "--platform", "osx-arm64").outcome == (1, {"os"})
