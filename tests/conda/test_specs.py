"""Match specs."""

import pytest


@pytest.mark.parametrize("spec", ["pytorch=1.0=cpu_0", "pytorch=*=cpu*", "pytorch 1.0 cpu*", "pytorch>=0.9=cpu*"])
def test_specs_with_a_build(check, channel, spec):
    assert check("-c", channel, spec, "--cuda", "13.0").files["pytorch"] == "pytorch-1.0-cpu_0.conda"
