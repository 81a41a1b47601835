"""`suite-N/` has a small CTest tree, as `rocmtest install` shipped it when N was the newest."""

import json
from pathlib import Path

import pytest

from ctest.trees import results_in
from rocmtest.workspace.shipping.suite import FORMAT, MANIFEST
from support import rocmtest

SAMPLES = sorted(Path(__file__).parent.glob("suite-*"))


def test_no_version_lacks_a_sample():
    formats = {json.loads((each / MANIFEST).read_text())["format"] for each in SAMPLES}
    assert formats == set(range(1, FORMAT + 1))


@pytest.mark.parametrize("stored", SAMPLES, ids=lambda folder: folder.name)
def test_it_runs_with_its_known_failures(stored, tmp_path):
    shown = rocmtest("run", "--ctest", stored, "--output-dir", tmp_path).stdout
    # A user can edit the original of the config file, but not its copy in the cache.
    (original,) = json.loads((stored / MANIFEST).read_text())["places"]
    assert f"{original}/rocmtest.toml" in shown
    outcomes = {name: result["outcome"] for name, result in results_in(tmp_path).items()}
    assert outcomes == {"hello": "passed", "goodbye": "xfailed"}
