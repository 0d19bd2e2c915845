"""The fixture of the conda tests."""

import pytest

from tests.conda.channel import CHANNEL


@pytest.fixture
def channel(server):
    return server.channel("ch", CHANNEL)
