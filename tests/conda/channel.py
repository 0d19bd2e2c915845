"""The records of the channel that most conda tests use."""

from tests.support.packages import record

PYTHONS = ("3.11", "3.12", "3.14")


def builds(name, *more, toolkits=("12.9", "13.0")):
    for cuda in toolkits:
        for python in PYTHONS:
            depends = [
                f"cuda-version >={cuda},<{int(cuda[:2]) + 1}",
                f"python >={python},<3.{int(python[2:]) + 1}.0a0",
                *more,
            ]
            yield record(name, "1.0", f"cuda{cuda}_py{python}_0".replace(".", ""), depends=depends)


FRONTEND = list(builds("frontend", "__cuda", "__glibc >=2.28,<3.0.a0"))


CHANNEL = [
    *FRONTEND,
    *builds("cupy"),
    *builds("pytorch", "__cuda"),
    record("pytorch", "1.0", "cpu_0", track_features="cpu"),
    *(record("python", f"{python}.1") for python in ("3.10", *PYTHONS)),
    *(record("cuda-version", v, constrains=[f"__cuda >={v[:2]}"], subdir="noarch") for v in ("12.4", "12.9", "13.0")),
    record("old", depends=["cuda-version 12.4.*"]),
    record("broken", depends=["gone >=2"]),
]
