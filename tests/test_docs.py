"""The manual says what the product does."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from gpucheck import cli
from gpucheck.model import companion_needs, gpu_limits, need
from gpucheck.model.finding import Code
from gpucheck.model.need import Runtime
from tests.conftest import SCHEMA
from tests.support.packages import cuda_runtime, wheel

ROOT = Path(__file__).parent.parent


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def test_every_option_code_and_kind_of_need_is_documented():
    options = {name for option in cli.command.params for name in option.opts + option.secondary_opts if name[0] == "-"}
    code = " ".join(re.findall(r"`([^`\n]+)`", page("docs/usage.md")))
    assert options - set(re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", code)) == set()
    assert re.findall(r"^\| `([\w-]+)`", page("docs/findings.md"), re.MULTILINE) == list(Code)
    kinds = [*vars(need).values(), *vars(gpu_limits).values(), *vars(companion_needs).values()]
    definitions = SCHEMA.schema["$defs"]
    assert definitions["finding"]["properties"]["code"]["enum"] == list(Code)
    assert set(definitions["need"]["properties"]["kind"]["enum"]) == {
        *Runtime,
        *(kind.KIND for kind in kinds if isinstance(kind, type) and "KIND" in vars(kind)),
    }


@pytest.mark.parametrize("path", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page(path)):
        headings = re.findall(r"^#+ (.*)", page(path.parent / target if target else path), re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]


def test_ci_runs_the_readmes_test_command():
    (line,) = (line for line in page("README.md").splitlines() if line.endswith("# test it"))
    assert line.partition("#")[0].strip() in page(".ci/run").splitlines()


@pytest.mark.parametrize(("major", "exit"), [(12, 0), (13, 1)])
def test_each_recipe_runs_as_written(server, write, monkeypatch, major, exit):
    runtime, requirement = cuda_runtime(major)
    server.add(wheel("app", requires=[requirement]), runtime)
    write("requirements.txt", "app\n")
    write("fleet/a100.json", blocks("docs/formats.md", "json")[0])
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    workflow, _, hooks = map(yaml.safe_load, blocks("docs/ci.md", "yaml"))
    (hook,) = yaml.safe_load(page(".pre-commit-hooks.yaml"))
    assert re.search(hook["files"], "requirements.txt")
    recipes = [
        *(step["run"] for step in workflow["jobs"]["gpucheck"]["steps"][2:]),
        re.search(r"RUN /opt/gpucheck/bin/(gpucheck .*)", blocks("docs/ci.md", "dockerfile")[0])[1],
        *blocks("docs/ci.md", "sh"),
        " ".join([hook["entry"], *hooks["repos"][0]["hooks"][0]["args"], "requirements.txt"]),
    ]
    define = f'gpucheck() {{ "{sys.executable}" -m gpucheck "$@"; }}\n'
    assert [subprocess.run(["sh", "-ec", define + recipe]).returncode for recipe in recipes] == [exit] * 6
    assert Path("summary.md").read_text(encoding="utf-8").startswith("## gpucheck")
