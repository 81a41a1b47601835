"""A long text that is cut keeps its fatal line."""

import pytest

from rocmtest.process.log import EXCERPT_SIZE, Log, shortened

FILLER = "an ordinary line\n" * 100_000


def test_what_a_case_or_a_python_test_printed():
    cut = shortened(f"{FILLER}a.cpp:3: Failure\nExpected 3\n{FILLER}")
    assert "\na.cpp:3: Failure\nExpected 3\n" in cut and len(cut) < 1.2 * EXCERPT_SIZE


@pytest.mark.parametrize(
    ("printed", "headline"),
    [
        ("it threw\n  what():  no [memory]", "it threw what(): no [memory] (SIGABRT)"),
        ("\x1b[31mMemory access fault\x1b[0m", "a.out exited with 1"),
        ("the \x1b[1msum\x1b[0m is wrong", "the sum is wrong; failed: Gemm.A"),
    ],
)
def test_a_log_has_it_once_wherever_it_is(tmp_path, printed, headline):
    path, word = tmp_path / "output.log", printed.split()[-1].removesuffix("\x1b[0m")
    for text in (f"{FILLER}{printed}\n{FILLER}", f"{FILLER}{printed}\n"):
        path.write_bytes(text.encode())
        assert Log(path).excerpt(headline=headline).count(f" {word}\n") == 1
