"""Tiers of Python tests, as TheRock's pytest components have them."""

import json

import pytest

from support import rocmtest, write_files

TESTS = """
import os, pytest
assert os.environ["AT_IMPORT"] == "1"
@pytest.mark.unit
def test_unit(): pass
@pytest.mark.unit
@pytest.mark.flaky_here
def test_excluded(): pass
@pytest.mark.unit
@getattr(pytest.mark, "skip-gfx942")
def test_not_on_this_gpu(): pass
def test_unmarked(): pass
"""
CATEGORIES = """
test_categories:
  quick:
    test_paths: [tests/a, tests/gone]
    pytest_markers: [unit or smoke]
    exclude_markers: [flaky_here]
  full:
    test_paths: [tests]
execution_settings:
  environment: {AT_IMPORT: 1}
"""


@pytest.mark.parametrize(
    ("tier", "expected"),
    [
        ("quick", {"a/test_a.py::test_unit"}),
        (
            "full",
            {
                f"{file}::test_{name}"
                for file in ("a/test_a.py", "b/test_b.py")
                for name in ("unit", "excluded", "unmarked")
            },
        ),
    ],
)
def test_paths_and_markers_choose_a_tier(tmp_path, tier, expected):
    files = {"tests/a/test_a.py": TESTS, "tests/b/test_b.py": TESTS, "pytest.ini": "[pytest]"}
    write_files(tmp_path, files | {"test_categories.yaml": CATEGORIES})
    words = "--categories", "test_categories.yaml", "--tier", tier, "--output-dir=out"
    rocmtest("run", *words, cwd=tmp_path, env={"AMDGPU_FAMILIES": "gfx942"})
    results = json.loads((tmp_path / "out/results.json").read_text())["results"]
    assert {each["id"].removeprefix("tests/") for each in results} == expected
