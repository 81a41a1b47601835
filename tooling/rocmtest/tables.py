"""Tables for a terminal."""

import re
from collections.abc import Sequence

from rocmtest.text import readable

Rows = Sequence[Sequence[str]]


def aligned(rows: Rows, numbers_from: int | None = None) -> list[str]:
    """Returns a table's lines. No cell is wrapped or cut, because people copy long names.

    The columns from `numbers_from` on are aligned to the right.
    """
    rows = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    texts = len(widths) if numbers_from is None else numbers_from
    forms = [f"{'<' if column < texts else '>'}{width}" for column, width in enumerate(widths)]
    return ["  ".join(map(format, row, forms)).rstrip() for row in rows]


def one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", readable(text))
