"""Files that are named by a path or a URL."""

from tests.support.packages import save, wheel


def test_files_urls_and_folders_are_targets_too(server, check, tmp_path):
    built = wheel("a", requires=["b"])
    server.add(built, wheel("b"))
    for target in (save(tmp_path, built), f"{server.url}/files/{built[0]}", f"a @ {(tmp_path / built[0]).as_uri()}"):
        assert check(target).versions == {"a": "1.0", "b": "1.0"}
    assert check("a", "--no-index", "-f", tmp_path, "--no-deps").versions == {"a": "1.0"}
    assert check(save(tmp_path, wheel("w", "1", "cp312-cp312-win_amd64"))).outcome == (1, {"os"})
