"""The table that rocblas-bench and hipblaslt-bench both print: a CSV header, then one row."""

import re

from rocmtest.kinds.benchmarks.output import ResultError, cells, finite, no_result


def checked_rows(text: str, score: str, max_norm_error: float) -> list[dict[str, str]]:
    """Columns differ between versions, so they are keyed by name, in lower case."""
    lines = [line for line in text.splitlines() if "," in line]
    rows = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if score not in line.lower():
            continue
        header = cells(re.sub(r"^\s*\[\d+\]:?", "", line).lower())
        if score not in header:
            continue
        last_named = max(place for place, name in enumerate(header) if name)
        if len(values := cells(following)) <= last_named:
            raise no_result(f"whole row under its {score} header", text)
        rows.append(dict(zip(header, values, strict=False)))
        for name in (name for name in header if name.startswith("norm_error")):
            if abs(error := finite(rows[-1][name], name)) > max_norm_error:
                raise ResultError(f"wrong result: {name} is {error:g}, above {max_norm_error:g}")
    if not rows:
        raise no_result(f"{score} column", text)
    return rows
