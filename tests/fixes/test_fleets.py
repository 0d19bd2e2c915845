"""Fixes for several machines."""

from tests.fixes.releases import fleet_of, kernels, machine
from tests.support.packages import LINUX, torch_releases, wheel

V100, A100, H100, B200 = map(machine, ("V100", "A100", "H100", "B200"))


def own_fixes(run):
    return {result["machine"]["name"]: result["fixes"] for result in run.json["results"]}


def groups(run):
    return {tuple(group["machines"]): group["fix"]["requirements"] for group in run.json["fix_groups"]}


def test_one_fix_serves_all_though_a_newer_release_would_serve_one(server, check, command, write):
    server.add(kernels("a", "3", "sm_90"), kernels("a", "2", "sm_70"), kernels("a", "1", "sm_70", "sm_90"))
    fleet = fleet_of(write, old=V100, new=H100)
    run = check("a", *fleet)
    (fix,) = run.json["fixes"]
    assert (fix["requirements"], fix["checked"], run.json["fix_groups"]) == (["a==1"], True, [])
    assert own_fixes(run) == {"old": [fix], "new": []}
    for form in ("text", "markdown", "github"):
        assert "Fix, checked: For every machine. Take a 1" in command("a", *fleet, "--format", form).out.replace(
            "*", ""
        )


def test_a_fix_says_which_machines_it_would_break(server, check, command, write):
    server.add(kernels("a", "2", "sm_90"), kernels("a", "1", "sm_70"))
    fleet = fleet_of(write, old=V100, new=H100, new2=H100)
    run = check("a", *fleet)
    assert (run.json["fixes"], groups(run)) == ([], {("old",): ["a==1"]})
    assert own_fixes(run)["old"][0]["breaks"] == ["new", "new2"]
    for form in ("text", "markdown", "github"):
        assert "It would break new and new2." in " ".join(command("a", *fleet, "--format", form).out.split())


def test_the_fewest_groups_take_releases_that_no_machine_would_take_alone(server, check, write):
    targets = [("sm_70", "sm_80"), ("sm_90", "sm_100"), ("sm_70",), ("sm_80",), ("sm_90",), ("sm_100",), ("sm_61",)]
    server.add(*(kernels("a", str(version), *code) for version, code in enumerate(targets, 1)))
    run = check("a", *fleet_of(write, v=V100, h=H100, a=A100, b=B200))
    assert groups(run) == {("a", "v"): ["a==1"], ("b", "h"): ["a==2"]}
    assert own_fixes(run)["b"][0]["requirements"] == ["a==2"]


def test_machines_that_fail_for_different_packages_share_a_fix(server, check, write):
    server.add(kernels("a", "2", "sm_90"), kernels("b", "2", "sm_70"))
    server.add(kernels("a", "1", "sm_70", "sm_90"), kernels("b", "1", "sm_70", "sm_90"))
    assert check("a", "b", *fleet_of(write, old=V100, new=H100)).json["fixes"][0]["requirements"] == ["a==1", "b==1"]


def test_a_release_without_a_wheel_for_another_platform_is_passed_over(server, check, write):
    arm = "py3-none-linux_aarch64"
    server.add(kernels("a", "3", "sm_90"), *(kernels("a", version, "sm_70") for version in "21"))
    server.add(*(kernels("a", version, "sm_90", tag=arm) for version in "31"), wheel("b"))
    file = write("r.txt", "a\nb; platform_machine == 'aarch64'\n")
    fleet = fleet_of(write, old=V100, grace=machine("H100", platform="manylinux_2_35_aarch64"))
    assert check(file, *fleet).json["fixes"][0]["requirements"] == ["a==1", 'b; platform_machine == "aarch64"']


def test_a_sibling_has_to_suit_the_oldest_driver(server, check, write):
    server.add(*(wheel(f"cupy-cuda{major}x", "1", LINUX) for major in (11, 12, 13)))
    run = check("cupy-cuda13x", *fleet_of(write, a=machine("T4", "12.4"), b=machine("T4", "11.8")))
    assert [fix["kind"] for fix in run.json["fixes"]] == ["sibling", "driver"]
    assert (run.json["fixes"][0]["requirements"], run.json["fixes"][0]["checked"]) == (["cupy-cuda11x"], True)


def test_the_vendors_build_has_to_suit_every_card(server, check, write):
    server.add(*torch_releases())
    old, new = machine("V100", "13.0"), machine("RTX 5090", "13.0")
    assert check("torch", *fleet_of(write, "near", old=old, new=machine("H100", "13.0"))).json["fixes"][0][
        "requirements"
    ] == ["torch==2.14.1+cu126"]
    (index,) = (fix for fix in check("torch", *fleet_of(write, old=old, new=new)).json["fixes"] if not fix["checked"])
    assert index["options"][-1].endswith("/cu128")


def test_machines_that_no_install_serves_are_grouped_by_their_driver(server, check, write):
    server.add(wheel("cupy-cuda13x", "1", LINUX))
    run = check("cupy-cuda13x", *fleet_of(write, a=A100, b=H100, fine=machine("H100", "13.0")))
    assert [(group["machines"], group["fix"]["kind"]) for group in run.json["fix_groups"]] == [(["a", "b"], "driver")]


def test_a_hundred_machines_cost_what_their_kinds_cost(server, check, write):
    server.add(kernels("a", "3", "sm_90"), kernels("a", "2", "sm_80"), kernels("a", "1", "sm_70"))
    kinds = [V100, A100, H100]
    check("a", *fleet_of(write, "few", **dict(zip("vah", kinds, strict=True))), "--no-cache")
    for_three = len(server.requests)
    many = {f"n{number}": kinds[number % 3] | {"driver": f"570.{number % 12}"} for number in range(100)}
    run = check("a", *fleet_of(write, **many), "--no-cache")
    assert len(server.requests) == 2 * for_three
    assert sorted(map(len, groups(run))) == [33, 34]


def test_twins_keep_their_names_and_the_streamed_json_is_the_whole_report(server, check, write):
    server.add(kernels("a", "2", "sm_90"), kernels("a", "1", "sm_70", "sm_90"))
    names = [f"node{number:02}" for number in range(40)]
    run = check("a", *fleet_of(write, **dict(zip(names, [V100, H100] * 20, strict=True))))
    results = run.json["results"]
    assert [result["machine"].pop("name") for result in results] == names
    assert results == results[:2] * 20
    assert [result["verdict"] for result in results[:2]] == ["incompatible", "compatible"]
