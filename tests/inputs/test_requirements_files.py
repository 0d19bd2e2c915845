import codecs
import hashlib

import pytest

from tests.support.packages import save, torch_releases, wheel, zipped

CLEAN = "# pins\nalpha==1.0 \\\n  ; python_version > '3'\n\nBeta_Two[x]>=1  # why\n"
SAVED = {
    "bom": codecs.BOM_UTF8 + CLEAN.encode(),
    "powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "ansi": CLEAN.replace("why", "caf\xe9").encode("cp1252"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "a remark on encodings": f"# Video encoding: ffmpeg\n{CLEAN}".encode(),
    "old mac": CLEAN.replace("\n", "\r").rstrip().encode(),
    "shouting": CLEAN.replace("alpha", "ALPHA").replace("[x]", "[X]").encode(),
}


@pytest.fixture
def index(server):
    return server.add(
        wheel("alpha", "1.0"),
        wheel("alpha", "2.0"),
        wheel("beta-two", requires=['gamma; extra == "x"']),
        wheel("gamma"),
    )


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(index, check, write, content):
    assert check(write("Requirements.TXT", content)).versions == {"alpha": "1.0", "beta-two": "1.0", "gamma": "1.0"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_path_outside_ascii_is_found(index, check, write, encoding):
    write("données/base.txt", "gamma\n")
    text = "# ~~~ <<<>>> === |||| $$$ ~~~\n" * 9 + "-r données/base.txt\n"
    assert check(write("r.txt", text.encode(encoding))).versions == {"gamma": "1.0"}


def test_one_folder_under_two_markers_counts_where_either_holds(index, check, write):
    write("own/pyproject.toml", '[project]\nname = "own"\ndependencies = ["gamma"]\n')
    file = write("r.txt", "./own ; sys_platform == 'win32'\n./own ; sys_platform == 'linux'\n")
    assert check(file).versions == {"gamma": "1.0"}


def test_includes_constraints_variables_and_standard_input(index, check, write, process, monkeypatch):
    monkeypatch.setenv("NAME", "gamma")
    write("deps/more/limits.txt", "alpha<2\nbeta-two\n")
    write("deps/more/base.txt", "-climits.txt\nalpha\n")
    assert check("-r", write("deps/r.txt", "--requirement=more/base.txt\n${NAME}\n")).versions == {
        "alpha": "1.0",
        "gamma": "1.0",
    }
    assert process("-r", "-", "--format", "json", stdin="alpha==9\n").finding("not-found")["location"] == {
        "file": "<stdin>",
        "line": 1,
    }


def test_index_options_of_a_file(index, other_server, check, write, tmp_path):
    other_server.add(wheel("alpha", "1.5+cu126"), wheel("delta", "1.0rc1"), wheel("delta", "0.9"))
    run = check(write("a.txt", f"--extra-index-url {other_server.index}\n--pre\nalpha<2\ndelta\ngamma\n"))
    assert run.versions == {"alpha": "1.5+cu126", "delta": "1.0rc1", "gamma": "1.0"}
    assert other_server.index in run.result["sources"]
    reset = write("b.txt", f"--extra-index-url {index.index}\n-i {other_server.index}\ngamma\n")
    assert check(reset).outcome == (1, {"not-found"})
    save(tmp_path, wheel("local"))
    assert check(write(tmp_path / "c.txt", "--no-index\n-f .\nlocal\n")).exit == 0


def test_hashes_choose_the_file(index, check, write):
    digest = index.files["alpha-1.0-py3-none-any.whl"].facts["hashes"]["sha256"]
    assert check(write("a.txt", f"alpha==1.0 \\\n --hash=sha256:{'0' * 64} \\\n --hash=sha256:{digest}\n")).exit == 0
    assert check(write("b.txt", f"alpha==1.0 --hash=sha256:{'0' * 64}\n")).outcome == (1, {"conflict"})


def test_one_hash_demands_them_of_everything(index, check, write):
    digest = index.files["beta_two-1.0-py3-none-any.whl"].facts["hashes"]["sha256"]
    file = write("a.txt", f"beta-two[x]==1.0 --hash=sha256:{digest}\n")
    assert check(file).finding("conflict")["package"] == "gamma"
    assert check(file, "--installer", "uv", "-i", index.index).exit == 0


def test_local_projects_satisfy_each_other_and_stay_in_a_fix(server, check, write):
    server.add(*torch_releases())
    write("one/pyproject.toml", '[project]\nname = "one"\ndependencies = ["torch>=2.9"]\n')
    write("two/pyproject.toml", '[project]\nname = "two"\ndependencies = ["one"]\n')
    file = write("r.txt", "-e ./one\n-e ./two\nx @ git+https://example.org/x.git\n")
    fix = check(file, "--cuda", "12.4").fixes["version"]["requirements"]
    assert [text.rpartition("/")[2] for text in fix] == ["one", "two", "torch==2.9.1", "x.git"]
    assert "version" not in check(file, "--cuda", "11.8").fixes


def test_no_line_is_dropped_silently(index, check, write):
    write("own/pyproject.toml", '[project]\nname = "own"\ndependencies = ["gamma"]\n')
    run = check(write("r.txt", "-e ./own\n-e git+https://example.org/x.git#egg=x\ngit+https://example.org/y.git\n"))
    assert (run.exit, run.versions) == (0, {"gamma": "1.0"})
    assert sorted(finding["location"]["line"] for finding in run.findings("not-checked")) == [1, 2, 3]


def test_a_frozen_file_has_one_finding_and_a_fix_without_its_runtime_pins(server, check, write):
    server.add(*torch_releases())
    run = check(write("r.txt", "nvidia-cuda-runtime==13.0.1\ntorch==2.14.1\ntorchvision==0.29.1\n"), "--cuda", "12.4")
    assert run.finding("driver-too-old")["location"] == {"file": "r.txt", "line": 2}
    assert run.fixes["version"]["requirements"] == ["torch==2.9.1", "torchvision==0.24.1"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a\n\nb=1.0\n", "r.txt:3: 'b=1.0' is not a valid requirement"),
        ("a\n--fast\n", "r.txt:2: --fast is not an option"),
        ("-r\n", "r.txt:1: -r needs a value"),
        ("a==1\n  --hash=sha256:00\n", "r.txt:2: --hash follows no requirement"),
        ("a\n-r gone.txt\n", "r.txt:2: gone.txt: No such file"),
        ("a\n-r ./r.txt\n", "r.txt:2: an include cycle"),
        ("./gone-1-py3-none-any.whl\n", "r.txt:1:"),
        ("a\n./gone\n", "r.txt:2:"),
        ("-i http://[bad\n", "r.txt:1: http://[bad is not a valid URL"),
        ("# nothing\n", "names no package"),
        ("a\nb\n".encode("utf-16") + b"\n", "r.txt: not a text file, or damaged text"),
        (b"ab\n\0\1", "r.txt: not a text file"),
    ],
)
def test_anything_else_exits_2_with_file_line_and_cause(command, write, content, words):
    run = command("-r", write("r.txt", content))
    assert (run.exit, run.out, run.err.count("\n")) == (2, "", 1)
    assert words in run.err


def test_an_index_option_after_a_requirement_is_ignored_as_by_pip(index, other_server, check, write):
    other_server.add(wheel("alpha", "3.0"))
    run = check(write("r.txt", f"alpha --index-url {other_server.index}\n"))
    assert (run.versions, run.finding("not-checked")["location"]["line"]) == ({"alpha": "2.0"}, 1)
    assert check("r.txt", "--installer", "uv").exit == 2
    assert check(write("r.txt", "alpha --no-binary alpha\n")).outcome == (1, {"not-found"})


def test_a_local_project_has_its_version_and_its_extras(server, check, write):
    server.add(wheel("w", "1", "cp312-cp312-win_amd64"), wheel("core", "2"))
    server.add(wheel("on-gpu", requires=["core[gpu]"]), wheel("on-new", requires=["core>=2"]))
    write("core/pyproject.toml", '[project]\nname = "core"\nversion = "1"\noptional-dependencies.gpu = ["w"]\n')
    assert check(write("r.txt", "-e ./core\non-gpu\n")).outcome == (1, {"os"})
    assert check(write("r.txt", "-e ./core\non-new\n")).outcome == (1, {"conflict"})
    assert check(write("r.txt", "-e ./core[gpu]\n"), "--no-deps").exit == 0


def test_a_local_projects_dependency_can_come_from_a_later_line(server, other_server, check, write):
    other_server.add(built := wheel("private"))
    write("app/pyproject.toml", '[project]\nname = "app"\ndependencies = ["private", "old-style", "tool"]\n')
    write("lib/setup.py", 'from setuptools import setup\nsetup(\n    name="old_style",\n)\n')
    archives = [f"{other_server.url}/org/{name}/archive/main.zip" for name in ("tool", "other")]
    for url in archives:
        other_server.documents[url.removeprefix(other_server.url)] = zipped({"top/a.py": ""})
    lines = ["-e ./app", "-e ./lib", f"private @ {other_server.url}/files/{built[0]}", *archives]
    assert check(write("r.txt", "\n".join(lines))).outcome == (0, set())


def test_a_repository_without_a_name_may_be_the_dependency_that_no_index_has(server, check, write):
    server.add(wheel("plugin", requires=["real-name"]))
    assert check(write("r.txt", "git+https://example.org/repo.git\nplugin\n")).exit == 0
    assert check(write("r.txt", "other @ git+https://example.org/repo.git\nplugin\n")).outcome == (1, {"not-found"})


def test_the_hash_of_a_local_file_is_compared(check, write, tmp_path):
    built = wheel("a")
    path, digest = save(tmp_path, built), hashlib.sha256(built[1]).hexdigest()
    for line in (path, f"--no-index\n-f {tmp_path}\na==1.0"):
        assert check(write("r.txt", f"{line} --hash=sha256:{digest}\n")).exit == 0
        assert check(write("r.txt", f"{line} --hash=sha256:{'0' * 64}\n")).outcome == (1, {"conflict"})


def test_a_mistyped_extra_is_a_warning(server, check):
    server.add(wheel("a", requires=['b; extra == "cuda12"'], headers=["Provides-Extra: CPU"]), wheel("b"))
    assert check("a[cuda12,cpu]", "--strict").exit == 0
    assert "cuda21" in check("a[cuda21]").finding("not-found")["message"]
    assert (check("a[cuda21]").exit, check("a[cuda21]", "--strict").exit) == (0, 1)
