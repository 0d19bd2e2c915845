"""The text report of a script or Dockerfile."""

from tests.support.packages import wheel

T4 = ("--gpu", "T4", "--driver", "535.104")


def test_many_commands_that_are_not_followed_take_few_paragraphs(check, command, server, write):
    server.add(wheel("lib"))
    branches = (f"if [ $(probe) = {number} ]; then pip install lib=={number}; fi" for number in range(30))
    script = write("setup.sh", "\n".join(["pip install lib", *branches]))
    text = command(script).out
    assert text.count("[not-checked]") == 3
    assert "28 more commands were not followed, at setup.sh:4," in text
    assert len(check(script).findings("not-checked")) == 30


def test_the_users_package_comes_before_the_images(command, server, write):
    server.add(wheel("lib"))
    path = write("Dockerfile", "FROM pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime\nRUN pip install lib\n")
    text = command(path, "-i", server.index, "-v", *T4).out
    assert text.index("\nlib 1.0") < text.index("\ntorch 2.5.1+cu124 (installed)")
    assert "via" not in text
