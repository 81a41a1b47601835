"""Python tests. Everything under tests/ is shipped with them, so data is found from this file."""

from pathlib import Path

import pytest

PAIRS = Path(__file__).parent / "data/pairs.txt"


@pytest.mark.gpu
def test_it_prints_each_result(run_program, built_program):
    pairs = [map(float, line.split()) for line in PAIRS.read_text().splitlines()]
    finished = run_program([built_program("saxpy"), "2", PAIRS])
    printed = [float(line) for line in finished.log.text().splitlines()]
    assert printed == pytest.approx([2 * x + y for x, y in pairs])


def test_it_refuses_a_missing_file(run_program, built_program):
    finished = run_program([built_program("saxpy"), "2", "absent.txt"], check=False)
    assert finished.returncode == 1
    assert finished.log.search("cannot open the file")
