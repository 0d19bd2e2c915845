"""Which channels are asked, and in what order."""

import os

from tests.support.packages import record


def test_condarc_and_overrides_yield_to_options(server, check, channel, write, monkeypatch):
    monkeypatch.delenv("CONDA_CHANNEL_ALIAS")
    write(f"{os.environ['HOME']}/.condarc", f"channel_alias: {server.url}\nchannels: [ch]\n")
    monkeypatch.setenv("CONDA_OVERRIDE_CUDA", "11.8")
    assert check("--conda", "frontend").outcome == check("ch::frontend").outcome == (1, {"driver-too-old"})
    assert check("--conda", "frontend", "--cuda", "12.0").result["sources"] == [channel]
    assert check("--conda", "frontend", "--cuda", "12.0").exit == 0
    monkeypatch.setenv("CONDA_OVERRIDE_CUDA", "")
    assert check("--conda", "frontend").outcome == (1, {"no-gpu"})


def test_configured_channels_come_after_those_of_the_options(server, check, channel, write):
    own = server.channel("own", [record("old", "0.1"), record("app", depends=["cuda-version"])])
    write(f"{os.environ['HOME']}/.condarc", f"channels: [{channel}]\n")
    assert (check("-c", own, "old").versions, server.paths("^/ch/")) == ({"old": "0.1"}, [])
    assert check("-c", own, "app").result["sources"] == [own, channel]


def test_flexible_priority_gives_way_only_where_it_must(server, check, write, monkeypatch):
    high = server.channel("high", [record("a", "1"), record("q", "1")])
    low = server.channel("low", [record("a", "2"), record("q", "2"), record("only")])
    channels = ("-c", f"{high}/linux-64", "-c", low)
    assert check("a>=2", "q", *channels).versions == {"a": "2", "q": "1"}
    assert check(f"{high}::only", *channels).outcome == (1, {"not-found"})
    monkeypatch.setenv("CONDARC", write("condarc", "pinned_packages: [q >=2]"))
    assert check("q", *channels).versions == {"q": "2"}
    write("condarc", "channel_priority: strict")
    assert check("a>=2", *channels).exit == 1
