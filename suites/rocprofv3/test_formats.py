"""rocprofv3 on our HIP workloads: each output format alone, and all of them in agreement."""

import pytest

from rocmtest.traces import Expected, read_csv

pytestmark = [pytest.mark.rocprofv3, pytest.mark.gpu, pytest.mark.amd_gpu]

FORMATS = ["json", "csv", "pftrace", "otf2", "rocpd"]
# The Perfetto writer moves the times of kernels that overlap, so each launch is waited for.
TWO_THREADS_OF_20_LAUNCHES = [2, 20, 1]
DOMAINS = ["--hip-runtime-trace", "--kernel-trace", "--memory-copy-trace"]
TRANSPOSE = [
    Expected("transpose", 40, category="kernel_dispatch", substring=True),
    Expected("hipLaunchKernel", 40, category="hip_api"),
    Expected("hipStreamCreate", 2, category="hip_api"),
    Expected("MEMORY_COPY_HOST_TO_DEVICE", category="memory_copy"),
    Expected("MEMORY_COPY_DEVICE_TO_HOST", category="memory_copy"),
]


class TestRocprofv3Transpose:
    @pytest.mark.parametrize("format", FORMATS)
    def test_format_alone(self, format, run_rocprofv3):
        output = run_rocprofv3(
            "transpose", TWO_THREADS_OF_20_LAUNCHES, options=DOMAINS, formats=[format]
        )
        output.check(format, TRANSPOSE)

    def test_formats_agree(self, run_rocprofv3):
        options = [*DOMAINS, "--hsa-core-trace"]
        output = run_rocprofv3("transpose", TWO_THREADS_OF_20_LAUNCHES, options=options)
        output.check("json", TRANSPOSE)
        output.check_agreement(["hip_api", "hsa_api", "kernel_dispatch", "memory_copy"])

    def test_only_the_domain_asked_for_is_traced(self, run_rocprofv3):
        output = run_rocprofv3(
            "transpose", TWO_THREADS_OF_20_LAUNCHES, options=["--kernel-trace"], formats=["json"]
        )
        output.check("json", [TRANSPOSE[0], Expected("hipLaunchKernel", 0)])

    def test_statistics_sum_up_the_trace(self, run_rocprofv3):
        output = run_rocprofv3(
            "transpose", TWO_THREADS_OF_20_LAUNCHES, options=[*DOMAINS, "--stats"], formats=["csv"]
        )
        output.check_statistics("kernel")
        output.check_statistics("hip_api")

    def test_every_launch_has_a_counter_value(self, run_rocprofv3):
        options = ["--pmc", "SQ_WAVES", "--kernel-include-regex", "transpose"]
        output = run_rocprofv3(
            "transpose", TWO_THREADS_OF_20_LAUNCHES, options=options, formats=["csv"]
        )
        columns = read_csv(output.csv("counter_collection")).columns
        assert list(columns["Counter_Name"]) == ["SQ_WAVES"] * 40
        assert min(columns["Counter_Value"]) > 0


@pytest.mark.roctx
class TestRocprofv3Markers:
    def test_formats_agree(self, run_rocprofv3):
        output = run_rocprofv3("roctx", options=["--marker-trace", "--kernel-trace"])
        output.check(
            "json",
            [
                Expected("roctxMark_GPU_workload", 1, category="marker_api"),
                Expected("roctxRangePush_HIP_Kernel", 2, category="marker_api"),
                Expected("roctxRangeStart_GPU_Compute", 2, category="marker_api"),
            ],
        )
        output.check_agreement(["marker_api", "kernel_dispatch"])
