import pytest

from rocmtest import process
from rocmtest.kinds.hit.verdict import judge


@pytest.mark.parametrize(
    ("line", "outcome", "reason"),
    [
        ("echo PASSED", "passed", ""),
        (r"printf '\033[32mPASSED!\033[0m' >&2", "passed", ""),
        ("true", "failed", "exited with 0 but did not print PASSED"),
        ("echo BYPASSED", "failed", "did not print PASSED"),
        ("echo PASSED; exit 1", "failed", "printed PASSED but exited with 1"),
        ("echo PASSED; kill -ABRT $$", "failed", "printed PASSED but was killed by SIGABRT"),
        ("exit 2", "failed", "exited with 2 and did not print PASSED"),
        ("echo PASSED; exit 127", "skipped", "exited with 127"),
        ("echo SKIPPED: needs a fan; exit 127", "skipped", "needs a fan"),
        ("echo 'a: symbol lookup error: a: undefined symbol: f'; exit 127", "failed", "symbol: f"),
        ("echo HIP_SKIP_THIS_TEST; echo PASSED", "skipped", "printed HIP_SKIP_THIS_TEST"),
        ("echo Skipping test. Reason: no peer; echo HIP_SKIP_THIS_TEST", "skipped", "no peer"),
        ("echo HIP_SKIP_THIS_TEST; echo TEST FAILED", "failed", "also printed FAILED"),
        ("echo HIP_SKIP_THIS_TEST; exit 1", "failed", "exited with 1"),
        ("echo HIP_SKIP_THIS_TEST; kill -ABRT $$", "failed", "SIGABRT"),
        ("echo 'skipped, as numDevices <2'; echo PASSED", "skipped", "too few GPUs"),
        ("echo it requires atleast two gpus; echo PASSED", "skipped", "two gpus"),
        ("echo Not enough GPUs; echo PASSED", "skipped", "Not enough GPUs"),
        ("echo it requires at least 2 GPUs; exit 1", "failed", "exited with 1"),
        ("echo skipping devices with less than 2 GB; echo PASSED", "passed", ""),
        ("no-such-command", "failed", "no-such-command"),
        ("env no-such-command", "failed", "no-such-command"),
    ],
)
def test_verdicts(tmp_path, line, outcome, reason):
    finished = process.run(
        ["sh", "-c", line], log=tmp_path / "log", timeout=120, env={"PATH": "/usr/bin:/bin"}
    )
    verdict = judge(finished)
    assert verdict.outcome.value == outcome
    assert reason in verdict.reason


def test_a_timeout_gives_the_command_and_the_time(tmp_path):
    verdict = judge(process.run(["sleep", "600"], log=tmp_path / "log", timeout=0.1))
    assert (verdict.outcome.value, verdict.reason) == ("failed", "sleep 600 timed out after 0.1 s")
