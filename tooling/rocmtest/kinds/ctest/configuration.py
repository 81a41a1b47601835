"""The settings that CMake's module CTest writes into a tree, such as TimeOut and Site."""

import re
from pathlib import Path

#: ctest reads the first that exists.
_FILES = ("CTestConfiguration.ini", "DartConfiguration.tcl")


def configuration_of(root: Path) -> dict[str, str]:
    path = next((root / name for name in _FILES if (root / name).is_file()), None)
    text = path.read_text("utf-8-sig", "surrogateescape") if path else ""
    joined = re.sub(r"\\[ \t]*\n[ \t]*", "", text)
    return {key: value.strip() for key, value in re.findall(r"(?m)^[ \t]*(\w+):(.*)", joined)}


def seconds_in(setting: str) -> float:
    """Reads a timeout. As in ctest, only the whole number at its start counts."""
    found = re.match(r"\d{1,18}", setting)
    return float(found[0]) if found else 0.0
