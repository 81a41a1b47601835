"""rocblas-bench."""

import itertools
from collections.abc import Iterator
from functools import partial

from rocmtest.config.fields import Field
from rocmtest.kinds.benchmarks.case import AdapterInputs, Case, flags, renamed
from rocmtest.kinds.benchmarks.output import Measurement, finite
from rocmtest.kinds.benchmarks.tools._blas import checked_rows

_SCORE = "rocblas-gflops"


def parse(text: str, max_norm_error: float) -> list[Measurement]:
    found = []
    for row in checked_rows(text, _SCORE, max_norm_error):
        arguments = itertools.takewhile(lambda name: name != _SCORE, row)
        name = "_".join(row[name] for name in arguments if not name.endswith("_iters"))
        found.append(Measurement(name, finite(row[_SCORE], "rocblas-Gflops"), "Gflops", "H"))
    return found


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
