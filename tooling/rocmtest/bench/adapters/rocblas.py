"""rocblas-bench."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from rocmtest.bench.adapters._blas import arguments, checked_rows, measured
from rocmtest.bench.case import AdapterInputs, Case, flags, renamed
from rocmtest.bench.output import Measurement
from rocmtest.config.fields import Field

_GEMM = "{transa}{transb}_{m}_{n}_{k}_{alpha}_{lda}_{beta}_{ldb}_{ldc}"
#: Each function is listed under the first column that tells it apart from the later ones.
_THEROCK_NAMES = {
    "ldd": "gemm_hpa_hgemm_{a_type}_{compute_type}_" + _GEMM + "_{ldd}_bc{batch_count}{strides}",
    "transb": "gemm{type}_" + _GEMM,
    "transa": "gemv{type}_{transa}_{m}_{n}_{alpha}_{lda}_{incx}_{beta}_{incy}",
    "algo": "dot{type}_{n}_{incx}_{incy}_{algo}",
    "incy": "ger{type}_{m}_{n}_{alpha}_{lda}_{incx}_{incy}",
}


def parse(text: str, max_norm_error: float) -> list[Measurement]:
    found = []
    for row in checked_rows(text, "rocblas", max_norm_error):
        name = "_".join(
            row[name] for name in arguments(row, "rocblas") if not name.endswith("_iters")
        )
        found.append(replace(measured(row, "rocblas", name), therock_name=_therock_name(row)))
    return found


def _therock_name(row: dict[str, str]) -> str:
    precision = row.get("a_type") or row.get("precision") or row.get("compute_type")
    columns = defaultdict(str, {"a_type": "h", "compute_type": "s", "batch_count": "1"} | row)
    columns["type"] = f"_{precision}" if precision else ""
    if row.get("stride_a"):
        columns["strides"] = "".join(f"_s{x}{columns[f'stride_{x}']}" for x in "abcd")
    form = next((form for column, form in _THEROCK_NAMES.items() if column in row), "")
    return form.format_map(columns)


def cases(inputs: AdapterInputs, file: Field) -> Iterator[Case]:
    common, program = file["benchmark_config"], inputs.tool("rocblas-bench")
    iterations = {
        "iters": common["iterations"].whole(1000, low=1),
        "cold_iters": common["cold_iterations"].whole(1000),
    }
    read = partial(parse, max_norm_error=inputs.config.max_norm_error)
    for entry in common["benchmarks"].required():
        block = inputs.with_overrides(file[entry["name"].text()].required())
        form = entry["dimensions"].choice(["sizes", "separate", "simple"])
        fixed = {name: block[name].text() for name in ("alpha", "beta") if block[name]}
        if wide := entry["has_compute_type"].switch(False):
            fixed["compute_type"] = block["compute_type"].text()
        for precision, transpose, (label, shape) in itertools.product(
            [each.text() for each in block["precision"].required()],
            [each.text() for each in block["transpose"]] or [""],
            list(_shapes(form, block, wide)),
        ):
            values: dict[str, object] = {"function": entry["function"].text()}
            values |= {"precision": precision, "initialization": "rand_int", **shape, **fixed}
            if transpose:
                values["transposeB" if form == "sizes" else "transposeA"] = transpose
            extra = entry["extra_args"][precision]
            values |= {name.lstrip("-"): extra[name].text() for name in extra.names()}
            name = "_".join(filter(None, [entry["name"].text(), precision, transpose, label]))
            yield Case(name, (program, *flags(values | iterations)), renamed(read, name))


def _shapes(form: str, block: Field, wide: bool) -> Iterator[tuple[str, dict[str, int]]]:
    def numbers(name: str) -> list[int]:
        return [each.whole(low=1) for each in block[name].required()]

    if form == "sizes":
        names = ["m", "n", "k", "lda", "ldb", "ldc"]
        if wide:
            names.append("ldd")
        yield from ((str(size), dict.fromkeys(names, size)) for size in numbers("sizes"))
    elif form == "simple":
        yield from ((str(n), {"n": n}) for n in numbers("n"))
    else:
        lists = [numbers(name) for name in ("m", "n", "lda")]
        if len(set(map(len, lists))) > 1:
            block.refuse("must have as many values of m as of n and of lda")
        for m, n, lda in zip(*lists, strict=True):
            yield f"{m}_{n}_{lda}", {"m": m, "n": n, "lda": lda}
