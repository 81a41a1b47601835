"""Asks the system's loader which libraries it would give to programs."""

import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rocmtest import process

_AT_ONCE, _SECONDS = 200, 300.0
_LIBRARY = re.compile(r"\t(\S+) => (?:not found|(/.*) \(0x\w+\))")
_VERSION = re.compile(r".*: (\S+): version `(\S+)' not found .*")


class Libraries(NamedTuple):
    #: The path of each library, by the name that programs ask for.
    found: dict[str, str]
    #: For each program, the libraries, or versions of them, that it would not get.
    missing: dict[str, list[str]]


def libraries_of(programs: Sequence[str], environ: Mapping[str, str]) -> Libraries:
    """Asks ldd about the programs. The answer is empty on a machine without ldd."""
    found, missing = dict[str, str](), defaultdict[str, list[str]](list)
    ldd = shutil.which("ldd") or shutil.which("ldd", path=os.defpath)
    for start in range(0, len(programs), _AT_ONCE) if ldd else ():
        some = programs[start : start + _AT_ONCE]
        with tempfile.TemporaryDirectory(prefix="rocmtest-") as scratch:
            log, env = Path(scratch, "log"), {**environ, "LC_ALL": "C", "LD_PRELOAD": ""}
            process.run([str(ldd), *some], log=log, timeout=_SECONDS, env=env)
            lines = os.fsdecode(log.read_bytes()).splitlines() if log.exists() else []
        program = some[0]
        for line in lines:
            if line.removesuffix(":") in some:
                program = line.removesuffix(":")
            elif (library := _LIBRARY.fullmatch(line)) and library[2]:
                found[library[1]] = library[2]
            elif library:
                missing[program].append(library[1])
            elif version := _VERSION.fullmatch(line):
                missing[program].append(f"{os.path.basename(version[1])} with {version[2]}")
    return Libraries(found, {name: sorted(set(each)) for name, each in missing.items()})
