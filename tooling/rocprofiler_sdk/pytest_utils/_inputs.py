"""What the readers share: their paths, and pandas."""

import importlib
from collections.abc import Iterable
from os import PathLike
from typing import Any

from rocmtest.errors import RocmtestError
from rocmtest.traces.errors import TraceError
from rocmtest.traces.files import StrPath

Paths = StrPath | Iterable[StrPath]


class PandasMissingError(RocmtestError, ImportError):
    pass


def path_list(filename: Paths) -> list[str]:
    paths = [filename] if isinstance(filename, str | PathLike) else list(filename)
    if not paths:
        raise TraceError("the list of files to read is empty")
    return sorted(map(str, paths))


def import_pandas() -> Any:
    try:
        return importlib.import_module("pandas")
    except ImportError as error:
        raise PandasMissingError(
            "this reader returns a pandas DataFrame: run `pip install pandas`,"
            " or use rocmtest.traces.read_trace, which does not need it"
        ) from error
