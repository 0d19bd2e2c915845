"""An `unknown` says what to do next."""

import pytest

from tests.support.faults import FAULTS
from tests.support.packages import wheel


def test_offline(server, check):
    run = check("a", "--offline")
    assert run.exit == 4
    assert run.finding("unreachable")["message"].endswith("Run gpucheck once without --offline, to fill the cache.")


@pytest.mark.parametrize(
    ("fault", "step"),
    [
        ("401", "Put the login in the URL, in ~/.netrc or in keyring."),
        ("reset", "Check the address, the network and any proxy, and try again."),
        ("garbage", "Check the address and any proxy, or try another index."),
    ],
)
def test_an_index_that_fails(server, check, fault, step):
    server.add(wheel("a"))
    server.fail("simple", FAULTS[fault])
    run = check("a")
    assert run.exit == 4 and run.result["findings"][0]["message"].endswith(step)


def test_a_damaged_file(check, write):
    run = check(write("a-1.0-py3-none-any.whl", "no zip"))
    assert run.exit == 4 and run.finding("unreadable")["message"].endswith("Check the file, or get it again.")


def test_a_command_that_hides_the_whole_install(server, check, write):
    run = check(write("setup.sh", "pip install $(cat wanted | sort -R)\n"))
    assert run.exit == 4 and "For a verdict, give gpucheck the install commands" in run.out
