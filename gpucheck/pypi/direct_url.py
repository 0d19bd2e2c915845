"""The file that a path or a URL names, where no index page describes it."""

from gpucheck.model.artifact import Artifact, FileName, Kind
from gpucheck.net.urls import file_name, is_remote
from gpucheck.pypi.filenames import parse_filename
from gpucheck.pypi.links import url_hashes


def artifact_at(url: str, project: str) -> Artifact | None:
    """Return the archive at a URL, or None for what is no archive: a repository or a folder."""
    text = file_name(url)
    if not (is_remote(url) or url.startswith("file:")):
        return None
    name = parse_filename(text, project)
    # Forges name their archives after a tag or a branch.
    if (name is None or name.project != project) and text.lower().endswith((".zip", ".tar.gz", ".tgz")):
        name = FileName(text=text, kind=Kind.SDIST, project=project, version=None)
    return Artifact(name=name, url=url.partition("#")[0], hashes=url_hashes(url)) if name else None
