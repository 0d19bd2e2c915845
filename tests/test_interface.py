"""The interface as it was released. It may grow; nothing here may go or change its meaning."""

import inspect

import pytest

import gpucheck
from gpucheck import cli
from gpucheck.model.finding import Code, Severity
from tests.support.packages import torch_releases

FLAGS = """
    --no-default-groups --no-deps --pre -U/--upgrade --ignore-installed --only-binary --installed --no-index --conda
    --offline --no-cache --show-machine --require-gpu/--no-require-gpu --strict/--no-strict -q/--quiet -v/--verbose
    --no-fixes --version
"""
SINGLE_OPTIONS = """
    --environment --installer -i/--index-url --cache-dir --timeout --python --platform --cuda --driver --rocm
    --inspect --format
"""
REPEATABLE_OPTIONS = """
    -r/--requirement --constraint --extra --group --extra-index-url -f/--find-links -c/--channel --metadata --gpu
    --machine --ignore
"""
CODES = """
    python-version python-abi os cpu-arch libc legacy-format not-found source-only older-release yanked conflict
    no-gpu cpu-only driver-too-old driver-broken gpu-arch ptx-too-new rocm-version missing-library mixed-cuda
    torch-abi unreachable unreadable not-checked
"""
# For each class: the keywords that it requires, those that it takes, and its other attributes.
CLASSES = {
    "Finding": (
        "code message",
        "severity package evidence chain location ignored buildable cause also",
        "blocks verdict",
    ),
    "Fix": ("kind summary", "requirements options command checked check_command", ""),
    "Machine": (
        "python platform",
        "name gpus cuda driver rocm libraries symbol_versions tools wsl jetson all_libraries markers given remarks",
        "gpus_of",
    ),
    "Report": ("results", "", "exit_code verdict"),
    "Result": ("machine", "packages findings gpu_use sources fixes", "cpu_only install verdict"),
}


def test_options():
    options = {"/".join(option.opts + option.secondary_opts): option for option in cli.command.params}
    assert all(options[name].is_flag for name in FLAGS.split())
    assert all(options[name].multiple for name in REPEATABLE_OPTIONS.split())
    assert not any(options[name].is_flag or options[name].multiple for name in SINGLE_OPTIONS.split())
    assert set(options["--format"].type.choices) >= {"text", "json", "markdown", "github"}
    assert set(options["--inspect"].type.choices) >= {"auto", "never", "full"}
    assert set(options["--installer"].type.choices) >= {"pip", "uv"}


def test_exit_codes(command):
    codes = {verdict: verdict.exit_code for verdict in gpucheck.Verdict}
    assert codes == {"compatible": 0, "incompatible": 1, "needs-build": 3, "unknown": 4}
    assert command("--no-such-option").exit == 2


def test_finding_codes_and_severities():
    assert set(Code) >= set(CODES.split())
    assert list(Severity) == ["error", "warning", "note"]


def test_json_keys(server, check, write):
    server.add(*torch_releases())
    run = check(write("r.txt", "torch\n"), "--gpu", "T4", "--cuda", "12.4")
    machine, package, finding = run.result["machine"], run.result["packages"][0], run.finding("driver-too-old")
    assert run.json["schema"] == machine["schema"] == 1
    for document, keys in (
        (run.json, "schema verdict results"),
        (run.result, "machine given verdict gpu_use sources packages findings fixes"),
        (machine, "schema name platform python gpus cuda driver rocm libraries"),
        (machine["python"], "implementation version abi"),
        (machine["gpus"][0], "name arch"),
        (package, "name version ecosystem file size requested installed required_by needs"),
        (package["needs"][0], "kind value source evidence use variant sampled confirmed"),
        (finding, "code severity package chain also message evidence location ignored"),
        (finding["location"], "file line"),
        (run.fixes["version"], "kind summary requirements options command checked check_command"),
    ):
        assert set(document) >= set(keys.split())


def test_public_names():
    released = {*CLASSES, "InputError", "Verdict", "__version__", "check", "describe_machine", "to_json"}
    assert set(gpucheck.__all__) >= released
    assert all(hasattr(gpucheck, name) for name in gpucheck.__all__)


@pytest.mark.parametrize("name", CLASSES)
def test_fields_and_constructors(name):
    required, optional, attributes = (set(names.split()) for names in CLASSES[name])
    kind = getattr(gpucheck, name)
    parameters = inspect.signature(kind).parameters.values()
    assert {parameter.name for parameter in parameters if parameter.default is parameter.empty} == required
    assert {parameter.name for parameter in parameters} >= optional
    assert set(dir(kind)) >= optional | attributes


def test_released_values_make_a_report_and_come_back_as_they_were_given():
    saved = gpucheck.describe_machine(platform="linux-64", python="3.12")
    versions = {"cuda": "12.4", "driver": "550.54.14", "rocm": "6.2", "jetson": "36.3"}
    machine = gpucheck.Machine(python=saved.python, platform=saved.platform, **versions)
    assert {name: getattr(machine, name) for name in versions} == versions
    finding = gpucheck.Finding(code=Code.GPU_ARCH, message="No code.", cause="sm_61")
    result = gpucheck.Result(machine=machine, findings=(finding,), fixes=(gpucheck.Fix(kind="pin", summary="Pin."),))
    report = gpucheck.Report(results=(result,))
    assert (report.exit_code, gpucheck.to_json(report)["verdict"]) == (1, "incompatible")
