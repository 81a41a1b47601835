"""hipblaslt-bench."""

import re
from collections.abc import Iterator, Mapping
from functools import partial

from rocmtest.bench.adapters._blas import checked_rows, measured
from rocmtest.bench.case import AdapterInputs, Case, flags, renamed
from rocmtest.bench.output import Measurement
from rocmtest.config.fields import Field

_NAMED_BY = (
    "transa transb m n k alpha lda stride_a beta ldb stride_b ldc stride_c ldd stride_d "
    "a_type compute_type activation_type batch_count"
)


def _name(columns: Mapping[str, object]) -> str:
    return "_".join(["gemm", *(str(columns[c]) for c in _NAMED_BY.split() if c in columns)])


def parse(text: str, max_norm_error: float) -> list[Measurement]:
    rows = checked_rows(text, "hipblaslt", max_norm_error)
    return [measured(row, "hipblaslt", _name(row)) for row in rows]


def cases(inputs: AdapterInputs, file: Field) -> Iterator[Case]:
    block, program = inputs.with_overrides(file), inputs.tool("hipblaslt-bench")
    read = partial(parse, max_norm_error=inputs.config.max_norm_error)
    for key, transpose in [("input_shapes", "N"), ("ntinput_shapes", "T")]:
        for shape in block[key]:
            if not re.fullmatch(r"(\s*[1-9][0-9]*\b){4}\s*", shape.text()):
                shape.refuse(f'is {shape.text()!r}; it must be four numbers, "M N K B"')
            m, n, k, batch = map(int, shape.text().split())
            values: dict[str, object] = {"transA": "N", "transB": transpose, "m": m, "n": n, "k": k}
            # A transposed B is stored N by K.
            values |= {"alpha": 1, "beta": 0, "lda": m, "ldb": n if transpose == "T" else k}
            values |= {"ldc": m, "ldd": m, "stride_a": m * k, "stride_b": k * n}
            values |= {"stride_c": m * n, "stride_d": m * n}
            values |= {"precision": "f16_r", "compute_type": "f32_r", "activation_type": "none"}
            values |= {"iters": 1000, "cold_iters": 1000, "batch_count": batch}
            columns = {"a_type": "f16_r", **{key.lower(): v for key, v in values.items()}}
            name, therock = _name(columns), _name(columns | {"ldb": k})
            command = (program, "-v", *flags(values))
            yield Case(
                name,
                command,
                renamed(read, name, therock_name=therock),
                extras={"batch_size": batch},
            )
