"""Splits the rows of a CSV as rocprofv3 writes it: text between quotes, with nothing escaped."""

import re
from collections.abc import Iterator, Sequence

__all__ = ["row_pattern", "split_rows"]

# The columns that hold the program's own text. A file has one of them.
_FREE_TEXT = ("Function", "Kernel_Name", "Name", "Instruction_Comment")
_PLAIN_CELL = r'(?:"[^"\r\n]*"|[^",\r\n]*)'
_BLANK = re.compile(r"[\r\n]*")
# rocprofv3's widest table has under 30 columns, and a wider one would make matching slow.
_MAX_COLUMNS = 64


def row_pattern(names: Sequence[str]) -> re.Pattern[str] | None:
    """The free text ends at the first quote after which the other cells fit."""
    free = next((names.index(name) for name in _FREE_TEXT if name in names), None)
    if free is None or len(names) > _MAX_COLUMNS:
        return None
    # It may span lines, but not run into the next row, which would hide a row that is cut short.
    next_row = f"{_PLAIN_CELL}," * free + '"'
    cells = [f"({_PLAIN_CELL})"] * len(names)
    cells[free] = f'("(?:[^\n]|\n(?!{next_row}))*?")'
    return re.compile(",".join(cells) + r"(?=[\r\n]|\Z)")


def split_rows(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, list[str] | None]]:
    """Each row's last line, counted from 1, and its cells. One that does not fit has none."""
    position, line = 0, 1
    while (blank := _BLANK.match(text, position)) and blank.end() < len(text):
        row = pattern.match(text, blank.end())
        line += text.count("\n", position, (row or blank).end())
        if not row:
            yield line, None
            return
        yield line, [cell[1:-1] if cell.startswith('"') else cell for cell in row.groups()]
        position = row.end()
