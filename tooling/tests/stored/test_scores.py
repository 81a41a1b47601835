"""`scores/` has what each version wrote for the benchmark of the config.yml in that folder.

Only users' scripts read the result files and `ab.json`, so today's must still have all they had.
"""

import json
from pathlib import Path

import pytest

from rocmtest.bench.ab import report
from rocmtest.history import payload, result_file
from support import rocmtest, write_files

HERE = Path(__file__).with_name("scores")
CONFIG = (HERE / "config.yml").read_text()


def versions(newest):
    return pytest.mark.parametrize("version", range(1, newest + 1))


def read(path):
    return json.loads(path.read_text())


def keys_in(value, above=""):
    """Returns the dotted path of every key, with the items of a list taken together."""
    if isinstance(value, list):
        return {key for item in value for key in keys_in(item, above)}
    pairs = value.items() if isinstance(value, dict) else ()
    return {
        key for name, item in pairs for key in (above + name, *keys_in(item, f"{above}{name}."))
    }


@versions(result_file._FORMAT)
def test_a_result_file_has_all_that_an_earlier_one_had(version, tmp_path):
    write_files(tmp_path, {"config.yml": CONFIG})
    rocmtest("run", "--extended", "-k", "custom", cwd=tmp_path)
    (new,) = map(read, tmp_path.glob("results/results_*.json"))
    old = read(HERE / f"results-{version}.json")
    assert old["format"] == version
    # The changelog of 0.3.0 has the upgrade step for this key.
    assert keys_in(old) - keys_in(new) <= {"rocm_info.rocm_lib_type"}
    assert new["test_metadata"].keys() == old["test_metadata"].keys()
    (before,), (after,) = old["test_results"], new["test_results"]
    for name in before.keys() - {"hardware", "test_config"}:
        assert after[name] == before[name], name


@versions(report._FORMAT)
def test_a_comparison_has_all_that_an_earlier_one_had(version, tmp_path):
    slower = CONFIG.replace("rate=7", "rate=5")
    write_files(tmp_path, {"base/config.yml": CONFIG, "head/config.yml": slower})
    rocmtest("bench", "ab", "base", "head", "--output-dir=out", cwd=tmp_path, expect=1)
    old, new = read(HERE / f"ab-{version}.json"), read(tmp_path / "out/ab.json")
    assert old["format"] == version and keys_in(old) <= keys_in(new)
    (before,), (after,) = old["results"], new["results"]
    del before["reason"]
    assert after.items() >= before.items() and new["confidence"] == old["confidence"]


@versions(payload._REVISION)
def test_an_upload_is_read_whole(version):
    path = HERE / f"upload-{version}.json"
    info, (sent,) = read(path)["deployment_info"], read(path)["results"]
    assert info.get("revision", 1) == version
    run = payload.read_payload(path.read_bytes())
    assert (run.id, run.complete) == (info["run_id"], True)
    assert run.origin.commit == ("c0ffee" if version > 1 else "")
    again = payload.result_of(*run.records)
    again["test_config"]["python_version"] = sent["test_config"]["python_version"]
    assert again == sent
