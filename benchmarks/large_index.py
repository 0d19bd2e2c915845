"""Generates an index of real size: 200 projects, whose pages list 160,000 files as PyPI's do."""

import base64
import gzip
import hashlib
import json
import random
from datetime import UTC, datetime, timedelta

from tests.support.packages import wheel
from tests.support.server import JSON_TYPE, anchor

PROJECTS, FILES, ROOTS = 200, 160_000, 10
# Files on the page, and in each release: as grpcio, aiohttp and pydantic-core; numpy and pillow; boto3 and botocore.
LARGE_PAGES = [(15_000, 100), (12_000, 60), (11_000, 90), (10_500, 50), *[(4_000, 40)] * 4, *[(4_200, 2)] * 2]
PLATFORMS = [
    "manylinux_2_17_x86_64.manylinux2014_x86_64",
    "manylinux_2_17_aarch64.manylinux2014_aarch64",
    "macosx_11_0_arm64",
    "win_amd64",
    "macosx_10_13_x86_64",
    "musllinux_1_2_x86_64",
    "musllinux_1_2_aarch64",
    "win32",
    "win_arm64",
    "manylinux_2_17_ppc64le.manylinux2014_ppc64le",
    "manylinux_2_17_s390x.manylinux2014_s390x",
    "manylinux_2_5_i686.manylinux1_i686",
    "musllinux_1_2_i686",
    "manylinux_2_31_armv7l",
    "manylinux_2_39_riscv64",
]
TAGS = [f"cp3{minor}-cp3{minor}-{platform}" for platform in PLATFORMS for minor in range(9, 16)]


class LargeIndex:
    """Serves the pages from memory, so that the server's own work does not count. Only the newest release is there."""

    def __init__(self, server):
        self.server = server
        self.form = "json"  # or "gzip" or "html"
        self._random = random.Random(0)
        self.names = [f"project-{word}" for word in self._words()]
        self.roots = self.names[:ROOTS]
        self._pages = {
            name: _forms(name, self._files(number, *shape))
            for number, (name, shape) in enumerate(zip(self.names, self._shapes(), strict=True))
        }
        server.fail("^/simple/project-", self._send_page)

    def _words(self):
        return ["".join(self._random.choices("abdefghiklmnoprstvwz", k=7)) for _ in range(PROJECTS)]

    def _shapes(self):
        """Return the number of files of each page and of its releases. Half of the small projects are pure Python."""
        weights = [self._random.uniform(0.2, 1.8) for _ in range(PROJECTS - len(LARGE_PAGES))]
        left = FILES - sum(files for files, _ in LARGE_PAGES)
        sizes = [int(left * weight / sum(weights)) for weight in weights]
        sizes[0] += left - sum(sizes)
        shapes = [*LARGE_PAGES, *((size, self._random.choice([2, 2, 29, 43])) for size in sizes)]
        self._random.shuffle(shapes)
        return shapes

    def _requires(self, number):
        """A tree three levels deep, with further edges across it, and the extras that real metadata is full of."""
        children = self.names[ROOTS + 4 * number : ROOTS + 4 * number + 4]
        shared = self._random.sample(self.names[max(number + 1, 150) :], 2) if number < 190 else []
        unused = [f'tool-{n}>=1.{n}; extra == "{self._random.choice(["test", "docs"])}"' for n in range(6)]
        return [*(f"{name}>=1.0" for name in dict.fromkeys([*children, *shared])), *unused]

    def _files(self, number, count, per_release):
        name, requires = self.names[number], self._requires(number)
        stem, tags = name.replace("-", "_"), ["py3-none-any"] if per_release == 2 else TAGS[: per_release - 1]
        releases = -(-count // per_release)
        files = []
        for release in range(releases):
            version = f"{1 + release // 100}.{number + release // 5 % 20}.{release % 5}"  # Few projects share one.
            names = [*(f"{stem}-{version}-{tag}.whl" for tag in tags), f"{stem}-{version}.tar.gz"]
            files += (self._entry(file, release / releases) for file in names)
        description = ["Requires-Python: >=3.9", f"Summary: {name}", *["Classifier: Programming Language"] * 20]
        for entry, tag in zip(files[-per_release:], tags, strict=False):
            self._publish(entry, wheel(name, version, tag, requires=requires, headers=description))
        return files[-count:]

    def _entry(self, file, age):
        path, digest, sidecar = (self._random.randbytes(32).hex() for _ in range(3))
        has_sidecar = file.endswith(".whl") and {"sha256": sidecar}
        uploaded = datetime(2016, 1, 1, tzinfo=UTC) + timedelta(days=3650 * age, seconds=self._random.random() * 900)
        return {
            "core-metadata": has_sidecar,
            "data-dist-info-metadata": has_sidecar,
            "filename": file,
            "hashes": {"sha256": digest},
            "provenance": None,
            "requires-python": f">=3.{6 + int(4 * age)}",
            "size": self._random.randrange(10**4, 10**7),
            "upload-time": uploaded.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "url": f"{self.server.url}/packages/{path[:2]}/{path[2:4]}/{path[4:]}/{file}",
            "yanked": False,
        }

    def _publish(self, entry, built):
        file = self.server.add(built).files[built[0]]
        sidecar = {"sha256": hashlib.sha256(file.metadata).hexdigest()}
        entry |= file.facts | {"size": file.size, "core-metadata": sidecar, "data-dist-info-metadata": sidecar}

    def _send_page(self, handler):
        body, headers = self._pages[handler.path.split("/")[2]][self.form]
        headers = headers | {"Cache-Control": f"max-age={self.server.max_age or 0}"}
        if handler.headers["If-None-Match"] == headers["ETag"]:
            return handler.reply(304, b"", headers)
        return handler.reply(200, body, headers)


def _forms(name, files):
    """Return a page's body and headers in each of the forms in which indexes send it."""
    as_json = json.dumps({"files": files, "meta": {"api-version": "1.4"}, "name": name}, separators=(",", ":")).encode()
    anchors = (anchor({key: value for key, value in file.items() if value}) for file in files)
    as_html = f"<!DOCTYPE html><html><body><h1>Links for {name}</h1>\n{''.join(anchors)}</body></html>".encode()
    tag = f'"{base64.b64encode(hashlib.md5(as_json).digest()).decode()}"'
    return {
        "json": (as_json, {"Content-Type": JSON_TYPE, "ETag": tag}),
        "gzip": (gzip.compress(as_json, 1), {"Content-Type": JSON_TYPE, "ETag": tag, "Content-Encoding": "gzip"}),
        "html": (as_html, {"Content-Type": "text/html", "ETag": tag}),
    }
