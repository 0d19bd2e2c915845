"""The tags that a machine takes."""

from packaging import tags

from gpucheck.rules.compatibility.tags import platform_tags, preferences


def test_this_interpreter_ranks_tags_as_packaging_does():
    from gpucheck.machine.interpreter import find

    here = find()
    assert set(platform_tags(here.platform)) == set(tags.platform_tags())
    assert set(preferences(here.python, here.platform)) == set(tags.sys_tags())
