import pytest

from rocmtest.system.architectures import amd_can_run


@pytest.mark.parametrize(
    ("built", "runs_on"),
    [
        ("gfx11-generic", "gfx1101"),
        ("gfx11-7-generic", "gfx1171"),
        ("gfx12-generic", "gfx1201"),
        ("gfx12-5-generic", "gfx1250 gfx1251"),
        ("amdgcnspirv", "gfx90a gfx1101 gfx1171 gfx1201 gfx1250 gfx1251"),
    ],
)
def test_code_for_more_than_one_chip(built, runs_on):
    chips = ("gfx90a", "gfx1101", "gfx1171", "gfx1201", "gfx1250", "gfx1251")
    assert [chip for chip in chips if amd_can_run([built], chip, {})] == runs_on.split()
