"""What the steps of a script come to, and what is said of those that cannot be followed."""

import json
from pathlib import Path

import pytest

from tests.inputs.shell.conftest import messages, statuses
from tests.support.packages import torch_releases, wheel


@pytest.mark.parametrize(
    "text",
    [
        "pip install a==1\npip install a==2",
        "cd sub && pip install -r requirements.txt",
        'HERE="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"\ncd /\npip install -r "$HERE/sub/requirements.txt"',
        "source sub/settings.sh\npip install a==$VERSION",
        "VERSION=2 bash sub/step.sh",
        "export VERSION=2\n./sub/step.sh",
        "env VERSION=2 sh -ec 'pip install a==$VERSION'",
        "pip install dist/*.whl",
        "pip install -r /dev/stdin <<EOF\na==2\nEOF",
        "pip install -r <(echo a==2)",
        "cat sub/requirements.txt | xargs -n 1 pip install",
        "printf 'b\\na==2\\n' | grep -v ^b > new.txt; pip install -r new.txt",
        "echo a==1 > new.txt; sed -i s/1/2/ new.txt; pip install -r new.txt",
        "PYTHON=$(command -v python3)\ntime $PYTHON -m pip install a==2 2>&1 | tee log",
        "if ! pip install a==2; then echo failed; exit 1; fi",
        "command -v nvcc || { echo no CUDA; exit 1; }\npip install a==2",
        'if [ "$(uname -s)" = Darwin ]; then pip install b; else pip install a==2; fi',
        "if nvidia-smi; then pip install a==2; else exit 1; fi",
        "pip install a==2 || pip install b",
        "pip install a==9 || pip install a==2",
        "pip install -r gone.txt || pip install a==2",
        "until pip install a==2; do sleep 1; done",
        'read -p "Go on? " answer; [ "$answer" = n ] && exit 0; pip install a==2',
        'set -- --version 2; eval set -- "$(getopt -o h -l version: -- "$@")"; pip install a==$2',
        "pip install a==2; exit 0; pip install b",
        "[ -d env ] || python3 -m venv env\n. env/bin/activate\npip install a==2",
        'eval "$(conda shell.bash hook)"\nsource ~/.bashrc\npip install a==2\npython train.py',
    ],
)
def test_followed(script, write, text):
    write("sub/requirements.txt", "a==2\n")
    write("sub/settings.sh", "VERSION=2")
    write("sub/step.sh", "pip install a==$VERSION")
    name, content = wheel("a", "2")
    write(f"dist/{name}", content)
    run = script(text)
    assert (run.exit, run.versions) == (0, {"a": "2"})


def test_nothing_is_executed(script):
    assert script("touch made; echo $(touch made) > made; rm install.sh; pip install a").exit == 0
    assert [path.name for path in Path().iterdir()] == ["install.sh"]


def test_a_failure_that_only_leads_to_exit_is_a_verdict(script):
    assert script("pip install a==9 || exit 1").outcome == (1, {"not-found"})


def test_each_pip_belongs_to_its_environment(script):
    run = script(
        "python -m venv one\nvirtualenv two\nsource one/bin/activate\ntwo/bin/pip install b\n"
        "pip install a\nsudo pip install c\ndeactivate\nexport PATH=$PWD/one/bin:$PATH\npython3 -m pip install a==1"
    )
    assert run.versions == {"a": "1"}
    names = [Path(step["environment"] or "").name for step in run.result["steps"]]
    assert names == ["two", "one", "", "one"]


def test_a_python_with_a_version_in_its_name(script, server):
    server.add(wheel("new", "1", headers=["Requires-Python: >=3.11"]))
    assert script("python3.10 -m venv env && env/bin/pip install new").outcome == (1, {"python-version"})
    assert script("python3.12 -m pip install new").exit == 0


@pytest.mark.parametrize(
    ("step", "exit"),
    [
        ("", 1),
        ("ln -sf python3.11 /usr/bin/python3", 0),
        ("update-alternatives --install /usr/bin/python3 python3 /usr/bin/python3.11 1", 0),
        ("for n in 11 10; do update-alternatives --install /usr/bin/python3 python3 /usr/bin/python3.$n $n; done", 0),
        ("curl -sS https://example.org/get-pip.py | python3.11", 0),
    ],
)
def test_the_python_of_an_images_pip(check, server, step, exit):
    server.add(wheel("new", "1", headers=["Requires-Python: >=3.11"]))
    text = f"apt-get install -y python3-pip python3.11\n{step}\npip3 install -i {server.index} new"
    assert check("--no-fixes", "--image", "ubuntu:22.04", text, python=None).exit == exit


def test_a_function_that_passes_its_arguments_on_is_placed_at_its_call(script):
    run = script('quiet() { pip install -q "$@"; }\nquiet a\nquiet b==1')
    assert [(step["location"]["line"], step["command"]) for step in run.result["steps"]] == [
        (2, "quiet a"),
        (3, "quiet b==1"),
    ]


def test_an_environment_without_pip(script):
    made = "python -m venv --without-pip env; . env/bin/activate; "
    assert script(f"{made} python -m pip install a").outcome == (1, {"not-found"})
    assert script(f"{made} python -m ensurepip; python -m pip install a").exit == 0


def test_an_environment_that_is_there_already(check, write, server):
    server.add(wheel("new", "1", headers=["Requires-Python: >=3.11"]))
    write("env/pyvenv.cfg", "home = /usr/bin\nversion = 3.10.12\n")
    run = check("--no-fixes", ". env/bin/activate; pip install new", python=None)
    assert run.outcome == (1, {"python-version"})


def test_a_build_step_that_surely_fails_is_named(check, write, server):
    steps = f"RUN pip install -i {server.index} a\nRUN test -f gone.txt && pip install b"
    run = check(write("Dockerfile", f"FROM python:3.12\nWORKDIR /app\n{steps}"))
    assert "ends here with an error" in messages(run)


@pytest.mark.parametrize("text", ["pip install a", "apt-get install -y python3 && python3 -m pip install a"])
def test_an_image_without_pip(check, text):
    run = check("--image", "ubuntu:22.04", text)
    assert run.outcome == (1, {"not-found"})
    assert "no `pip`" in messages(run)


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("pip install b==$(./version)", "$(./version)"),
        ("curl -fsSL https://example.org/setup.sh | bash", "setup.sh | bash` was not followed: it runs a downloaded"),
        ('sh -c "$(wget -qO- https://example.org/setup.sh)"', "downloaded script"),
        ("wget https://example.org/setup.sh && sh setup.sh", "downloaded script"),
        ("git clone --depth 1 https://example.org/x.git && cd x && pip install -e .", "git clone"),
        ("if nvidia-smi; then pip install b; fi", "cannot be decided"),
        ("python -c 'import b' || pip install b", "cannot be decided"),
        ("case $(hostname) in gpu*) pip install b;; esac", "cannot be decided"),
        ("if lspci; then V=1; else V=2; fi; pip install b==$V", "b==$V"),
        ("gpu() { lspci || return 1; return 0; }; if gpu; then pip install b; fi", "cannot be decided"),
        ("tag() { if lspci; then echo 1; return; fi; echo 2; }; pip install b==$(tag)", "$(tag)"),
        ("for V in 1 2; do lspci && break; done; pip install b==$V", "b==$V"),
        ("if lspci; then pip install b; exit; fi; pip install b", "cannot be decided"),
        ("for x in $(./list); do pip install $x; done", "$x"),
        ("./gone.sh", "gone.sh cannot be read"),
        ("python setup.py install", "setup.py"),
        ("make -j4 install", "make install"),
        ("retry pip install b", "retry"),
        ("echo b > r.txt; perl -pi -e s/b/c/ r.txt; pip install -r r.txt", "line 2 changes it"),
        ("./generate; pip install -r made.txt", "may make it"),
        ("python -m build; pip install dist/*.whl", "dist/*.whl"),
    ],
)
def test_not_followed(script, step, reason):
    run = script(f"pip install a\n{step}")
    assert (run.exit, run.versions) == (0, {"a": "3"})
    assert statuses(run) == [(1, "applied"), (2, "not-followed")]
    assert reason in messages(run)


def test_a_script_whose_only_step_is_not_followed_does_not_pass(script):
    assert script("curl https://example.org/setup.sh | sh").exit == 4


def test_an_unquoted_lower_limit_is_a_redirection(script):
    run = script("pip install a>=9 b")
    assert (run.exit, run.versions) == (0, {"a": "3", "b": "3"})
    assert [one["severity"] for one in run.result["findings"] if "a>=9 is not quoted" in one["message"]] == ["warning"]


@pytest.mark.parametrize("limit", ["a<2", "a<=2.0", "a>=1,<2"])
def test_an_unquoted_upper_limit_stops_the_command(script, limit):
    run = script(f"pip install b\npip install {limit}")
    assert (run.outcome, run.versions) == ((1, {"not-found"}), {"b": "3"})
    assert f"{limit} is not quoted" in messages(run)


def test_a_variable_that_is_not_set_is_named(script):
    run = script('if [ "$WITH_B" = 1 ]; then pip install b; fi\npip install a $MORE')
    assert run.versions == {"a": "3"}
    assert "$WITH_B is not set" in messages(run)
    assert "$MORE is not set" in messages(run)


@pytest.mark.parametrize(
    "step",
    ["pip install $MY_TOKEN", "X=${MY_TOKEN}x; pip install -r $X", "pip install ${MY_TOKEN:2}", "$MY_TOKEN install"],
)
def test_no_secret_is_shown(script, monkeypatch, step):
    monkeypatch.setenv("MY_TOKEN", "hunter2hunter2")
    run = script(f"pip install a\n{step}")
    assert run.exit == 0
    assert "nter2" not in json.dumps(run.json) + run.err


def test_a_secret_serves_in_a_login(script, monkeypatch, other_server):
    monkeypatch.setenv("MY_TOKEN", "hunter2hunter2")
    other_server.add(wheel("d", "1"))
    run = script(f"pip install d -i {other_server.index.replace('://', '://me:$MY_TOKEN@')}")
    assert run.versions == {"d": "1"}
    assert "hunter2" not in run.out


def test_of_two_environments_the_one_with_gpu_packages_is_judged(script, server):
    server.add(*torch_releases())
    text = "pip install a\npython -m venv env\nenv/bin/pip install torch\npip install b"
    assert script(text, "--gpu", "T4", "--driver", "535.104").outcome == (1, {"driver-too-old"})


@pytest.mark.parametrize("project", ["-e .", "./dynamic", "git+https://example.org/core.git"])
def test_a_project_with_untold_dependencies_may_replace_what_is_there(command, write, server, project):
    server.add(wheel("lib"))
    write("setup.py", "")
    write("dynamic/pyproject.toml", '[project]\nname = "mine"\nversion = "1"\ndynamic = ["dependencies"]\n')
    assert "? Python" in command("-v", f"pip install lib; pip install {project}").out
    assert "? Python" not in command("-v", f"pip install lib; pip install --no-deps {project}").out


def test_such_a_project_alone_does_not_pass(script, write):
    write("setup.py", "")
    assert script("pip install -U wheel\npip install -e .").outcome == (4, {"not-checked"})
    assert script("pip install a\npip install -e .").exit == 0


def test_an_environment_with_only_tools_is_judged_though_it_is_not_activated(script):
    assert script("python -m venv env; env/bin/pip install wheel").versions == {"wheel": "1"}
