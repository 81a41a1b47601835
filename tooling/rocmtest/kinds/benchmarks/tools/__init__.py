"""One adapter for each tool: `parse` reads its output, and `cases` makes its command lines."""

from functools import partial

from rocmtest.kinds.benchmarks.case import Parser
from rocmtest.kinds.benchmarks.tools import (
    google_benchmark,
    hipblaslt,
    miopen,
    rccl,
    rocblas,
    rocfft,
    rocrand,
    rocsolver,
)


def parsers(max_norm_error: float) -> dict[str, Parser]:
    return {
        "rocblas": partial(rocblas.parse, max_norm_error=max_norm_error),
        "hipblaslt": partial(hipblaslt.parse, max_norm_error=max_norm_error),
        "rocfft": rocfft.parse,
        "rocrand": rocrand.parse,
        "rocsolver": rocsolver.parse,
        "rccl": rccl.parse,
        "miopen": miopen.parse,
        "google-benchmark": google_benchmark.parse,
    }
