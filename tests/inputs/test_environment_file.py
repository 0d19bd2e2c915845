import pytest

from tests.support.packages import record


@pytest.fixture
def head(server):
    return f"channels:\n  - {server.channel('own', [record('a'), record('b')])}\ndependencies:\n"


def test_brackets_in_comments_are_no_nesting(head, check, write):
    text = f"# {'[' * 24}\n# {'[{ ' * 300}\n# {'- ' * 300}\n{head}  - a\n"
    assert check(write("environment.yml", text)).versions == {"a": "1.0"}


@pytest.mark.parametrize(
    ("selector", "applies"),
    [
        ("linux and not aarch64", True),
        ("win or osx and unix", False),
        ("not (win or osx)", True),
        ("not linux64", False),
        ("linux and", True),
        ("optional", True),
    ],
)
def test_selectors(head, check, write, selector, applies):
    run = check(write("environment.yml", f"{head}  - a\n  - b  # [{selector}]\n"))
    assert (run.exit, "b" in run.versions) == (0, applies)
