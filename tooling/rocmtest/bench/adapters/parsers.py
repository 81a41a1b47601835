"""The parser of each tool's output, by the name that users give it."""

from functools import partial

from rocmtest.bench.adapters import (
    google_benchmark,
    hipblaslt,
    miopen,
    rccl,
    rocblas,
    rocfft,
    rocrand,
    rocsolver,
)
from rocmtest.bench.case import Parser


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
