"""results.jsonl: a line for each result, written as it ends. The reports are made from it."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from rocmtest.model import Result
from rocmtest.reports.run_file import line_of, result_in

JOURNAL = "results.jsonl"


class Journal:
    def __init__(self, path: Path) -> None:
        #: Why some results are not in the file.
        self.fault: OSError | None = None
        self._unwritten: list[Result] = []
        self._size = 0
        # Read back through the same descriptor, since a test may remove the file.
        self._file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o666)

    def append(self, result: Result) -> None:
        """Nothing is buffered, so the line is there whatever becomes of this process."""
        if not self.fault:
            line = rest = line_of(result).encode()
            try:
                while rest:
                    rest = rest[os.write(self._file, rest) :]
                self._size += len(line)
                return
            except OSError as error:
                self.fault = error
                with contextlib.suppress(OSError):
                    os.ftruncate(self._file, self._size)  # no half line
        self._unwritten.append(result)

    def read(self) -> list[Result]:
        with open(self._file, "rb", closefd=False) as file:
            file.seek(0)
            lines = iter(lambda: file.readline(self._size - file.tell()), b"")
            return one_for_each_test([*map(result_in, lines), *self._unwritten])

    def close(self) -> None:
        os.close(self._file)


def one_for_each_test(results: Iterable[Result]) -> list[Result]:
    """A later one, as after a fixture failed to tear down, counts unless it hides a failure."""
    kept: dict[str, Result] = {}
    for result in results:
        if result.outcome.is_bad or not (result.id in kept and kept[result.id].outcome.is_bad):
            kept[result.id] = result
    return list(kept.values())
