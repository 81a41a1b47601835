"""A program's variables, and which of them a report may show."""

from collections.abc import Mapping

#: The only inherited variables whose values are recorded. Each is named in full, because a
#: prefix such as `AMD_` would also take in a CI system's `AMD_ARTIFACTORY_PSW`.
RUNTIME_VARIABLES = frozenset(
    (
        *("LD_LIBRARY_PATH", "LD_PRELOAD", "ROCM_PATH", "HIP_PATH", "CUDA_PATH"),
        *("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"),
        *("GPU_DEVICE_ORDINAL", "GPU_MAX_HW_QUEUES", "HIP_LAUNCH_BLOCKING", "HIP_HOST_ALLOW"),
        *("HIP_PLATFORM", "HIP_FORCE_DEV_KERNARG", "HIP_HOST_COHERENT"),
        "DEBUG_HIP_GRAPH_MIN_OVERLAP",
        *("AMD_LOG_LEVEL", "AMD_SERIALIZE_KERNEL", "AMD_SERIALIZE_COPY", "AMD_DIRECT_DISPATCH"),
        *("HSA_XNACK", "HSA_OVERRIDE_GFX_VERSION", "HSA_ENABLE_SDMA", "HSA_ENABLE_INTERRUPT"),
        *("HSA_ENABLE_DXG_DETECTION", "HSA_FORCE_FINE_GRAIN_PCIE", "HSA_NO_SCRATCH_RECLAIM"),
        *("CUDA_DEVICE_ORDER", "CUDA_LAUNCH_BLOCKING", "CUDA_MODULE_LOADING"),
        *("NCCL_DEBUG", "NCCL_ALGO", "NCCL_PROTO", "NCCL_P2P_DISABLE", "NCCL_SOCKET_IFNAME"),
        *("MIOPEN_FIND_MODE", "MIOPEN_LOG_LEVEL", "ROCBLAS_LAYER"),
        *("OMP_NUM_THREADS", "OMP_PLACES", "OMP_PROC_BIND", "OMP_TARGET_OFFLOAD"),
        *("PYTHONPATH", "PYTHONHASHSEED"),
        # These tell rocmtest itself what to test, and where to keep its files.
        *("THEROCK_BIN_DIR", "AMDGPU_FAMILIES", "TEST_COMPONENT", "TEST_TYPE"),
        *("ROCPROFSYS_BUILD_DIR", "ROCPROFSYS_INSTALL_DIR", "ROCPROFSYS_SOURCE_DIR"),
        *("ROCPROFSYS_USE_ROCPD", "ROCPROFSYS_VALIDATE_PERFETTO", "ROCPROFSYS_CI_TIMEOUT"),
        *("ROCPROFSYS_KEEP_TEST_OUTPUT", "ROCPROFSYS_PYTHON_HINTS"),
        *("ROCPROFSYS_TRACE_PROCESSOR_SHELL", "ROCPROFSYS_TRACE_PROCESSOR_PATH"),
        *("ROCPROFSYS_TRACE_PROC_SHELL", "ROCMTEST_DEBUGGER", "ROCMTEST_EXTENDED_CONFIG"),
        *("ROCMTEST_CACHE_DIR", "ROCMTEST_LOCK_DIR", "ROCMTEST_RESULTS_DIR"),
    )
)


class Environment(dict[str, str]):
    """All of a program's variables."""

    #: The variables that its test started with. Any of these values may be a secret.
    inherited: Mapping[str, str] = {}

    def __repr__(self) -> str:
        """Hides the values, because pytest prints the arguments of the functions in a traceback."""
        return f"<{len(self)} variables>"
