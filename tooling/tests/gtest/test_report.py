"""Programs whose main() or global environment could make a false pass."""

import os

import pytest

from rocmtest import process
from rocmtest.kinds.gtest.cases import Case
from rocmtest.kinds.gtest.programs import Program
from rocmtest.kinds.gtest.report import judge, read_report
from rocmtest.model import Outcome


@pytest.mark.parametrize(
    ("quirk", "name", "outcome", "reason"),
    [
        ("", "Good.First", Outcome.PASSED, ""),
        ("", "Good.Renamed", Outcome.FAILED, "did not run this case"),
        ("own filter", "Good.First", Outcome.FAILED, "did not run this case"),
        ("always 0", "Bad.Asserts", Outcome.FAILED, "sums are off"),
        ("world fails", "Good.First", Outcome.FAILED, "the world leaked"),
        ("world skips", "Bad.Asserts", Outcome.SKIPPED, "environment"),
    ],
)
@pytest.mark.parametrize("zone", ["UTC0", "PST8"])
def test_verdict(sample, tmp_path, quirk, name, outcome, reason, zone):
    report = tmp_path / "report.xml"
    command = Program("sample", sample).command(report, *Case(name).flags)
    env = {**os.environ, "QUIRK": quirk, "TZ": zone}
    finished = process.run(command, log=tmp_path / "log", timeout=60, env=env)
    verdict = judge(name, read_report(report), finished)
    assert verdict.outcome is outcome
    assert reason in verdict.reason
