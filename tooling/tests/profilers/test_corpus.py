"""The verdicts and rule files, on recorded output of the real profilers."""

import pytest

from rocmtest.process import Finished, Log
from rocmtest.profilers.result import RunResult
from rocmtest.profilers.rocprofv3 import Output
from rocmtest.profilers.verdict import fault_of
from rocmtest.profilers.workloads import Workload
from rocmtest.traces import TraceCheckError, check_rocpd
from support import REPOSITORY

RULES = REPOSITORY / "suites/rocprofsys/rules"


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("run-fib", None),
        ("sample-threads", None),
        ("causal-e2e", None),
        ("instrument-runtime-fib", None),
        ("run-fail-segv-race", "exited with 0, but reported a crash"),
        ("run-fail-abort", "SIGABRT"),
        ("instrument-runtime-fail-abort", "exited with 6"),
    ],
)
def test_recorded_runs(name, fault, corpus, tmp_path):
    run = corpus / "rocprof-sys-runs" / name
    (tmp_path / "log").write_bytes((run / "stdout").read_bytes() + (run / "stderr").read_bytes())
    status = int((run / "exit_code").read_text())
    step = Finished(("tool",), status, 1, None, False, Log(tmp_path / "log"), None, None)
    found = fault_of(RunResult(tmp_path, Workload(run / "command"), [step]), 0, None, profiled=True)
    assert fault in found if fault else found is None


def test_rules_on_a_database_from_a_real_gpu(corpus):
    (database,) = corpus.glob("traces/multi/rocprofsys-transpose/*.db")
    for rules in RULES.iterdir():
        if rules.stem in ("transpose", "gpu_metrics"):
            check_rocpd(database, [rules])
        else:
            # That run traced none of these. The message shows that each query is valid there.
            with pytest.raises(TraceCheckError, match=r"expected [a-z ]+ \d+, found 0"):
                check_rocpd(database, [rules])


def test_a_real_run_of_rocprofv3_agrees_with_itself(corpus, tmp_path):
    for path in corpus.glob("traces/multi/rocprofv3-matmult/output_*"):
        (tmp_path / path.name.replace("output_", "out_")).symlink_to(path)
    categories = ["hip_api", "hsa_api", "kernel_dispatch", "memory_copy"]
    assert "agree" in Output(tmp_path, ("csv", "pftrace")).check_agreement(categories)
