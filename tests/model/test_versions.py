"""What a specifier admits."""

import pytest

from gpucheck.model.versions import admitted_by_conda, admitted_by_pip


@pytest.mark.parametrize(
    ("specifier", "lowest", "series"),
    [
        ("==2.9.1+cu128", (2, 9, 1), (2, 9)),
        ("==2.8.0.dev20250401+cu128", (2, 8, 0), (2, 8)),
        ("==2.7.0rc3", (2, 7, 0), (2, 7)),
        ("===2.9.1", (2, 9, 1), (2, 9)),
        ("==12.8.*", (12, 8), (12, 8)),
        ("==12.*", (12,), (12,)),
        (">=12.1,<13", (12, 1), (12,)),
        (">12.1,<=12.4", (12, 1), (12,)),
        (">=12,<12.1", (12,), (12, 0)),
        ("~=12.6.0", (12, 6, 0), (12, 6)),
        (">=12", (12,), ()),
        (">=11,<13", (11,), ()),
        ("<13", (), ()),
        ("!=3", (), ()),
        ("", (), ()),
    ],
)
def test_a_pip_specifier(specifier, lowest, series):
    assert admitted_by_pip(specifier) == (lowest, series)


@pytest.mark.parametrize(
    ("specifier", "lowest", "series"),
    [
        ("12.4.* h1234_0", (12, 4), (12, 4)),
        ("11.8.*", (11, 8), (11, 8)),
        ("=12", (12,), (12,)),
        ("=12.4=h1234_0", (12, 4), (12, 4)),
        (">=10.2,<10.3.0a0", (10, 2), (10, 2)),
        (">=12.0,<13.0a0", (12, 0), (12,)),
        (">=3.12,<3.13.0a0 *_cp312", (3, 12), (3, 12)),
        (">= 11.2", (11, 2), ()),
        ("13.*|12.*", (12,), ()),
        ("* cuda129*", (), ()),
        ("", (), ()),
    ],
)
def test_a_conda_specifier(specifier, lowest, series):
    assert admitted_by_conda(specifier) == (lowest, series)
