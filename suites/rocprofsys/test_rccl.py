"""The programs of rccl-tests. CI mode leaves them out."""

import pytest

pytestmark = [
    pytest.mark.rocprofsys,
    pytest.mark.gpu,
    pytest.mark.amd_gpu,
    pytest.mark.rccl,
    pytest.mark.disable("all"),
]

COLLECTIVES = [
    *("all_reduce", "all_gather", "broadcast", "reduce_scatter", "reduce"),
    *("alltoall", "alltoallv", "scatter", "gather", "sendrecv"),
]
ARGUMENTS = "-t 1 -g 1 -n 10 -w 2 -m 2 -c 1"
ENV = {
    "ROCPROFSYS_USE_RCCLP": "ON",
    "ROCPROFSYS_ROCM_DOMAINS": "hip_runtime_api,kernel_dispatch,memory_copy,rccl_api",
}


@pytest.mark.parametrize("collective", COLLECTIVES)
class TestRCCL:
    @pytest.fixture
    def run(self, collective, run_test, instrumenting):
        return lambda mode: run_test(
            mode,
            f"{collective}_perf",
            ARGUMENTS.split(),
            ENV,
            finished_regex="Avg bus bandwidth",
            **instrumenting(),
        )

    @pytest.mark.parametrize(
        "mode", ["sampling", "binary_rewrite", "runtime_instrument", "sys_run"]
    )
    def test_trace(self, mode, collective, run, assert_regex, assert_perfetto):
        result = run(mode)
        assert_regex(result)
        if collective == "alltoallv":  # the profiler counts no bytes for this call
            assert_perfetto(result, categories=["rocm_rccl_api"], labels=["ncclAllToAllv"])
        else:
            assert_perfetto(result, categories=["rocm_rccl_api"], counter_names=["RCCL Comm"])

    @pytest.mark.rocpd
    @pytest.mark.parametrize("mode", ["sys_run"])
    def test_rocpd(self, mode, collective, run, assert_rocpd, rules):
        assert_rocpd(run(mode), rules_files=None if collective == "alltoallv" else rules("rccl"))
