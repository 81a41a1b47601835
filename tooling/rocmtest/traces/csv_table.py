"""Reads a profiler's CSV into typed columns, also after a trip through a spreadsheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from rocmtest.traces.errors import TraceError
from rocmtest.traces.files import StrPath, gc_paused, read_bytes
from rocmtest.traces.unescaped import row_pattern, split_rows

__all__ = ["Table", "parse_table", "read_csv", "read_text_rows"]

# The columns that tell each kind of file. The first kind that fits wins.
_KINDS = [
    ("counters", ("Counter_Name", "Counter_Value")),
    ("api", ("Domain", "Function", "Start_Timestamp", "End_Timestamp")),
    ("kernels", ("Kernel_Name", "Start_Timestamp", "End_Timestamp")),
    ("kernels", ("KernelName", "gpu-id")),  # rocprof v1
    ("copies", ("Direction", "Start_Timestamp", "End_Timestamp")),
    ("memory", ("Kind", "Operation", "Start_Timestamp", "End_Timestamp")),
    ("pc_samples", ("Sample_Timestamp", "Instruction")),
    ("stats", ("Name", "Calls", "TotalDurationNs")),
    ("agents", ("Node_Id", "Agent_Type")),
]
_TIMES = ("_Timestamp", "BeginNs", "EndNs")
_INTEGERS = {"Start_Timestamp", "End_Timestamp", "Sample_Timestamp", "Process_Id", "Thread_Id"}
_INTEGERS |= {"Correlation_Id", "Dispatch_Id", "Calls", "TotalDurationNs", "MinNs", "MaxNs"}
_INTEGERS |= {"BeginNs", "EndNs"}
_DECIMALS = {"Counter_Value", "AverageNs", "Percentage", "StdDev"}
_TEXT = {"Function", "Kernel_Name", "Name", "Instruction", "Instruction_Comment", "Guid"}
_TEXT |= {"KernelName"}
_PLACES = {"Agent_Id", "Queue_Id", "Destination_Agent_Id"}
_KNOWN = _PLACES.union(_INTEGERS, _DECIMALS, _TEXT, *(needed for _, needed in _KINDS))
_SPELLING = {name.lower(): name for name in _KNOWN}

_LINES_BEFORE_HEADER = 20
_SPREADSHEET_DIGITS = 15
_GROUPED = re.compile(r"\d{1,3}([,.' \u00a0\u202f])\d{3}(?:\1\d{3})*")
_WHOLE = re.compile(r"(\d+)[.,]0+")
_SCIENTIFIC = re.compile(r"(\d)[.,]?(\d*)e\+?(\d{1,3})", re.IGNORECASE)
_ADVICE = "use the file that rocprofv3 wrote, or import the column as text"


@dataclass(frozen=True)
class Table:
    """A CSV's columns by name. Columns of numbers hold numbers."""

    source: str
    kind: str
    columns: Mapping[str, Sequence[Any]] = field(repr=False)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def row(self, index: int) -> dict[str, Any]:
        return {name: column[index] for name, column in self.columns.items()}


def read_csv(path: StrPath) -> Table:
    """Any CSV of rocprofv3, including those without slices: agents, statistics and counters."""
    return parse_table(path, read_bytes(path))


def read_text_rows(path: StrPath) -> list[dict[str, str]]:
    """The rows as csv.DictReader gives them, but with numbers that a spreadsheet respelt mended."""
    table = parse_table(path, read_bytes(path), as_text=True)
    return list(map(table.row, range(len(table))))


def parse_table(path: StrPath, data: bytes, as_text: bool = False) -> Table:
    try:
        # rocprofv3, which quotes its header, copies text byte for byte. A spreadsheet does neither.
        text = data.decode("utf-8-sig", "replace" if data.startswith(b'"') else "strict")
    except UnicodeDecodeError as error:
        cause = "not a CSV in UTF-8; in a spreadsheet, save it as 'CSV UTF-8'"
        raise TraceError.at(path, error.start, cause) from None
    with gc_paused():
        return _Parser(path, text).table(as_text)


class _Parser:
    def __init__(self, path: StrPath, text: str) -> None:
        self._path = path
        self._text = text
        self._line_numbers: list[int] = []
        self._respelt: set[str] = set()
        self._lines = io.StringIO(text, newline="")
        self._find_header()

    def _error(self, line: int, cause: str) -> TraceError:
        before = islice(io.StringIO(self._text, newline=""), line - 1)
        offset = len("".join(before).encode())
        return TraceError.at(self._path, offset, f"line {line}: {cause}")

    def _find_header(self) -> None:
        for number, line in enumerate(islice(self._lines, _LINES_BEFORE_HEADER), start=1):
            for delimiter in ",;\t|":
                cells = [cell.strip().strip('"').strip() for cell in line.split(delimiter)]
                names = [_SPELLING.get(cell.lower().replace(" ", "_"), cell) for cell in cells]
                for kind, needed in _KINDS:
                    if set(needed).issubset(names):
                        self._kind, self._names, self._delimiter = kind, names, delimiter
                        self._header_line = number
                        self._untouched = delimiter == "," and line.startswith('"')
                        return
        cause = "not a CSV of rocprofv3: no header with columns such as Function, Start_Timestamp"
        raise self._error(1, f"{cause} and End_Timestamp")

    def _rows(self) -> Iterator[list[str]]:
        reader = csv.reader(
            self._lines, delimiter=self._delimiter, skipinitialspace=True, strict=True
        )
        width = max(position for position, name in enumerate(self._names, start=1) if name)
        try:
            for row in reader:
                line = self._header_line + reader.line_num
                if not "".join(row).strip() or row == self._names:
                    continue
                if len(row) < width or "".join(row[width:]).strip():
                    cause = f"{len(row)} cells under a header of {width}"
                    raise self._error(line, f"truncated or damaged: {cause}")
                self._line_numbers.append(line)
                yield row
        except csv.Error as error:
            line = self._header_line + reader.line_num
            raise self._error(line, f"truncated or damaged: {error}") from None

    def _unescaped_rows(self, pattern: re.Pattern[str], start: int) -> Iterator[list[str]]:
        self._line_numbers.clear()
        for number, row in split_rows(pattern, self._text[start:]):
            line = self._header_line + number
            if row is None:
                cause = f"the row does not fit a header of {len(self._names)}"
                raise self._error(line, f"truncated or damaged: {cause}")
            if row != self._names:
                self._line_numbers.append(line)
                yield row

    def table(self, as_text: bool) -> Table:
        if repeated := [name for name, n in Counter(self._names).items() if name and n > 1]:
            raise self._error(self._header_line, f"the column {min(repeated)} appears twice")
        first_row = self._lines.tell()
        try:
            rows = list(self._rows())
        except TraceError:
            if not (self._untouched and (pattern := row_pattern(self._names))):
                raise
            rows = list(self._unescaped_rows(pattern, first_row))
        cells = {name: [row[i] for row in rows] for i, name in enumerate(self._names) if name}
        columns = {name: self._typed(name, column) for name, column in cells.items()}
        self._refuse_rounded_times(columns)
        self._refuse_cut_time(columns)
        if as_text:
            columns = cells | {name: list(map(str, columns[name])) for name in self._respelt}
        return Table(str(self._path), self._kind, columns)

    def _typed(self, name: str, cells: list[str]) -> Sequence[Any]:
        if name in _TEXT:
            return cells
        try:
            return list(map(float if name in _DECIMALS else int, cells))
        except ValueError:
            known = name in _INTEGERS or name in _DECIMALS
            if not known and not all(cell.removesuffix(".0").isdecimal() for cell in cells):
                return [cell.strip() for cell in cells]
        self._respelt.add(name)
        number = self._decimal if name in _DECIMALS else self._integer
        lines = zip(cells, self._line_numbers, strict=True)
        return [number(name, cell.strip(), line) for cell, line in lines]

    def _integer(self, name: str, cell: str, line: int) -> int:
        if grouped := _GROUPED.fullmatch(cell):
            cell = cell.replace(grouped[1], "")
        elif whole := _WHOLE.fullmatch(cell):
            cell = whole[1]
        elif scientific := _SCIENTIFIC.fullmatch(cell):
            if len(scientific[2]) != int(scientific[3]):
                raise self._error(line, f"a spreadsheet rounded {name} to {cell}; {_ADVICE}")
            cell = scientific[1] + scientific[2]
        try:
            return int(cell)
        except ValueError:
            raise self._error(line, f"{name} is {cell!r}, not a whole number") from None

    def _decimal(self, name: str, cell: str, line: int) -> float:
        if "," in cell and _GROUPED.fullmatch(cell) and cell.count(",") == 1:
            cause = f"the comma in {name} {cell} could mark decimals or thousands"
            raise self._error(line, f"{cause}; save it with a decimal point and no grouping")
        mark = max(".,", key=cell.rfind)
        whole, _, fraction = cell.partition(mark) if cell.count(mark) == 1 else (cell, "", "")
        if grouped := _GROUPED.fullmatch(whole):
            whole = whole.replace(grouped[1], "")
        try:
            return float(f"{whole}.{fraction}" if fraction else whole)
        except ValueError:
            raise self._error(line, f"{name} is {cell!r}, not a number") from None

    def _refuse_rounded_times(self, columns: dict[str, Sequence[Any]]) -> None:
        """Spreadsheets keep 15 digits, and timestamps have 16 after twelve days of uptime."""
        if self._untouched:
            return
        times = (str(t) for name in columns if name.endswith(_TIMES) for t in columns[name])
        long = [time for time in times if len(time) > _SPREADSHEET_DIGITS]
        kept = max((len(time.rstrip("0")) for time in long), default=0)
        if len(long) > 1 and kept == _SPREADSHEET_DIGITS:
            cause = f"a spreadsheet rounded the timestamps to 15 digits, as in {long[0]}"
            raise self._error(self._line_numbers[0], f"{cause}; {_ADVICE}")

    def _refuse_cut_time(self, columns: dict[str, Sequence[Any]]) -> None:
        starts, ends = columns.get("Start_Timestamp"), columns.get("End_Timestamp")
        if starts and ends and self._text[-1] not in "\r\n" and ends[-1] * 5 < starts[-1]:
            raise self._error(self._line_numbers[-1], "truncated: the file ends in a timestamp")
