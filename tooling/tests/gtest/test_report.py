"""Programs whose main() or global environment could make a false pass."""

import os

import pytest

from rocmtest.engine.sandbox import scratch_sandbox
from rocmtest.kinds.gtest.cases import Case, run_case
from rocmtest.kinds.gtest.filters import Names
from rocmtest.kinds.programs import Program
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
def test_verdict(sample, quirk, name, outcome, reason, zone):
    with scratch_sandbox({**os.environ, "QUIRK": quirk, "TZ": zone}, timeout=60) as sandbox:
        verdict = run_case(Program("sample", sample), Case(name, Names([name])), sandbox)
    assert verdict.outcome is outcome
    assert reason in verdict.reason
