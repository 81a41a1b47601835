"""ROCpd databases as read-only connections."""

import sqlite3

from rocmtest.traces import open_rocpd
from rocprofiler_sdk.pytest_utils._inputs import Paths, path_list

__all__ = ["RocpdReader"]


class RocpdReader:
    def __init__(self, filename: Paths) -> None:
        self.filename = path_list(filename)

    def read(self) -> list[sqlite3.Connection]:
        return [open_rocpd(path) for path in self.filename]
