"""OpenMP on the host and offloaded."""

import pytest

pytestmark = [pytest.mark.rocprofsys, pytest.mark.openmp]

# Milliseconds for which a program stays busy at its end, so that there is something to sample.
BUSY = 200


@pytest.fixture
def ompt_env():
    return {"ROCPROFSYS_USE_OMPT": "ON"}


@pytest.fixture
def offload_env(ompt_env):
    return ompt_env | {
        "ROCPROFSYS_ROCM_DOMAINS": "hsa_api,kernel_dispatch",
        "ROCPROFSYS_ROCM_GROUP_BY_QUEUE": "YES",
    }


@pytest.fixture
def check_regions(mode, assert_regex, assert_perfetto, subtests):
    def check(result):
        assert_regex(result)
        if result.workload.mentions("libgomp.so"):
            with subtests.test("OpenMP regions"):
                pytest.skip("built with GCC's libgomp, which reports no regions; install libomp")
        else:
            assert_perfetto(result, "OpenMP regions", pass_regex=[r"\| ompt?_implicit_task \|"])
        if mode in ("sampling", "sys_run"):
            busy = ["stay_busy"] if result.workload.is_ours else []
            assert_perfetto(result, "samples", ["timer_sampling"], ["main", *busy])

    return check


class TestOpenMPCG:
    @pytest.mark.parametrize("mode", ["sampling", "binary_rewrite"])
    def test_regions(self, mode, run_test, ompt_env, instrumenting, check_regions):
        check_regions(run_test(mode, "openmp-cg", [BUSY], ompt_env, **instrumenting()))


class TestOpenMPLU:
    @pytest.mark.parametrize("mode", ["binary_rewrite"])
    def test_regions(self, mode, run_test, ompt_env, instrumenting, check_regions, assert_timemory):
        result = run_test(mode, "openmp-lu", env=ompt_env, **instrumenting("-I", "^eliminate$"))
        check_regions(result)
        if result.workload.is_ours:
            assert_timemory(
                result, "wall_clock.json", "wall_clock", labels=["eliminate"], counts=[24]
            )


@pytest.mark.ompvv
class TestOpenMPHostConstructs:
    @pytest.mark.parametrize(
        ("mode", "construct"),
        [
            *(
                (mode, construct)
                for construct in ("simd_atomic", "teams_shared")
                for mode in ("baseline", "sampling", "binary_rewrite", "sys_run")
            ),
            ("runtime_instrument", "simd_atomic"),
        ],
    )
    def test_construct(
        self,
        mode,
        construct,
        run_test,
        ompt_env,
        instrumenting,
        assert_regex,
        assert_perfetto,
        check_regions,
    ):
        options = instrumenting("-R", f"^{construct}", "-i", 0)
        result = run_test(
            mode, "openmp-host", [construct.replace("_", "-"), BUSY], ompt_env, **options
        )
        if mode == "baseline":
            assert_regex(result)
            return
        check_regions(result)
        if mode in ("binary_rewrite", "runtime_instrument"):
            assert_perfetto(result, categories=["host"], labels=[construct], counts=[1])


@pytest.mark.gpu
@pytest.mark.amd_gpu
class TestOpenMPTarget:
    @pytest.mark.openmp_target
    @pytest.mark.rocpd("offload_env")
    @pytest.mark.parametrize("mode", ["sampling"])
    def test_kernels(
        self, mode, run_test, offload_env, assert_regex, assert_perfetto, assert_rocpd, rules
    ):
        result = run_test(mode, "openmp-target", env=offload_env)
        assert_regex(result)
        kernels = [f"Z4vmulI{letter}EvPT_S1_S1_i_l" for letter in "ifd"]
        assert_perfetto(
            result, categories=["rocm_kernel_dispatch"], label_substrings=kernels, counts=[4, 4, 4]
        )
        assert_rocpd(result, rules_files=rules("openmp_target"))

    @pytest.mark.ompvv
    @pytest.mark.parametrize("construct", ["simd-if", "teams-collapse"])
    @pytest.mark.parametrize("mode", ["baseline", "sampling", "binary_rewrite", "sys_run"])
    def test_construct(
        self, mode, construct, run_test, offload_env, instrumenting, assert_regex, assert_perfetto
    ):
        result = run_test(mode, "openmp-offload", [construct], offload_env, **instrumenting())
        assert_regex(result)
        if mode != "baseline":
            kernel = {"label_substrings": ["omp_offloading"], "counts": [1]}
            assert_perfetto(result, categories=["rocm_kernel_dispatch"], **kernel)
