"""Which requirements apply."""

from tests.support.packages import wheel


def test_markers_are_those_of_the_target(server, check):
    markers = {
        "w": 'sys_platform == "win32" and platform_machine == "AMD64" and os_name == "nt"',
        "l": 'platform_system == "Linux"',
        "o": 'python_version < "3.10"',
    }
    server.add(wheel("app", requires=[f"{name}; {marker}" for name, marker in markers.items()]), *map(wheel, markers))
    assert set(check("app", "--platform", "win_amd64", "--python", "3.9").versions) == {"app", "w", "o"}
    assert set(check("app").versions) == {"app", "l"}


def test_constraints_limit_and_install_nothing(server, check, write):
    server.add(wheel("a", "1"), wheel("a", "2"), wheel("b"))
    limits = write("c.txt", "a<2\nb==1.0\n")
    assert check("a", "--constraint", limits).versions == {"a": "1"}
    assert check("a>=2", "--constraint", limits).outcome == (1, {"conflict"})
