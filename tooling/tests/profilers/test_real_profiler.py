"""Our suite must fail a real rocprofiler-systems that misbehaves.

These run only if ROCMTEST_REAL_PROFILER names the prefix of one, and take some minutes.
"""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from rocmtest.profilers.installation import ROCPROFSYS
from support import rocmtest, write_files

PREFIX = os.environ.get("ROCMTEST_REAL_PROFILER")
pytestmark = pytest.mark.skipif(not PREFIX, reason="ROCMTEST_REAL_PROFILER is not set")

SAMPLED = "test_many_options or (sampling and (TestMPI or TestOpenMP or test_nesting))"
TRACED = "(TestMPI and not baseline) or TestTraceTimeWindow or TestUserRegions or TestThreads"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    rocmtest("build", "--platform=host", f"--build-dir={folder}")
    return folder


def wrapped(prefix, how):
    real = Path(PREFIX).resolve()
    for name in ROCPROFSYS.tools:
        words = [
            sys.executable,
            Path(__file__).with_name("misbehaving.py"),
            how,
            real / "bin" / name,
        ]
        write_files(prefix, {f"bin/{name}": f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"'})
    for entry in real.iterdir():
        if entry.name != "bin":
            (prefix / entry.name).symlink_to(entry)
    return prefix


@pytest.mark.parametrize(
    ("how", "tests", "outcome"),
    [
        ("behaves", f"TestSamplingLimits or {SAMPLED}", "passed"),
        ("ignores-limits", "TestSamplingLimits", "failed"),
        ("takes-no-sample", f"TestSampling or {SAMPLED}", "failed"),
        ("loses-packets", f"({TRACED}) and not test_profile_only", "failed"),
        ("does-not-profile", "TestCrashingTarget or TestAnnotations", "failed"),
    ],
    ids=lambda value: value if " " not in value else "",
)
def test_every_chosen_case_ends_so(how, tests, outcome, build, tmp_path):
    rocmtest(
        *("run", "rocprofsys", "-n2", "-k", tests, "-m", "not slow and not amd_gpu"),
        *(f"--build-dir={build}", f"--output-dir={tmp_path}/out"),
        env={"ROCM_PATH": wrapped(tmp_path / "prefix", how)},
        expect=int(outcome == "failed"),
    )
    results = json.loads((tmp_path / "out/results.json").read_text())["results"]
    assert len(results) >= 3
    assert [result["id"] for result in results if result["outcome"] != outcome] == []
