"""The files of the CMake that a suite's tests call."""

import os
import re
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from rocmtest import process
from rocmtest.files import files_under
from rocmtest.workspace.shipping.loader import libraries_of
from rocmtest.workspace.shipping.suite import CMAKE, ShippingError

PROGRAMS = ("cmake", "ctest", "cpack")
BIN = f"{CMAKE}/bin"
#: A distribution's CMake needs dozens of libraries. A run uses those that its machine lacks.
SPARE_LIBRARIES = f"{CMAKE}/spare"
#: These must be the machine's own, since they belong to its loader.
_C_LIBRARY = re.compile(r"ld-.*|lib(c|m|dl|pthread|rt|resolv|util)\.so.*")


def name_of_tool(path: str) -> str:
    """Returns where a suite would keep this program if it were one of CMake's."""
    return f"{BIN}/{os.path.basename(path)}"


def cmake_files(cmake: str, called: Collection[str], environ: Mapping[str, str]) -> dict[str, str]:
    """Maps names in the suite to CMake's files.

    `cmake` may be a script that starts the real one.
    """
    with tempfile.TemporaryDirectory(prefix="rocmtest-") as scratch:
        script, answer = Path(scratch, "ask.cmake"), Path(scratch, "answer")
        script.write_text('file(WRITE answer "${CMAKE_COMMAND}\\n${CMAKE_ROOT}")\n')
        ended, said = process.capture([cmake, "-P", script], timeout=60, cwd=scratch, env=environ)
        if not (ended.ok and answer.is_file()):
            raise ShippingError(f"the tests call {cmake}, which {ended.ending}:\n{said.strip()}")
        program, root = map(os.path.realpath, os.fsdecode(answer.read_bytes()).split("\n"))
    folder = os.path.dirname(program)
    files = {f"{BIN}/{name}": os.path.join(folder, name) for name in {"cmake", *called}}
    files = {name: path for name, path in files.items() if os.path.isfile(path)}
    for name, path in libraries_of(list(files.values()), environ).found.items():
        if not _C_LIBRARY.fullmatch(name):
            files[f"{SPARE_LIBRARIES}/{name}"] = path
    # CMake looks for its modules relative to its program.
    place = os.path.normpath(os.path.join(BIN, os.path.relpath(root, folder)))
    if not place.startswith(f"{CMAKE}/"):
        raise ShippingError(
            f"the tests call {program}, but its modules in {root} cannot be shipped with it"
        )
    for part in ("Modules", "Templates"):
        found = files_under(Path(root, part), f"{place}/{part}")
        files |= {name.as_posix(): str(path) for name, path in found.items()}
    return files
