"""Compiles a source again, to a temporary file, to see whether its object would come out the same.

Build tools record only the times of their inputs. Once copying has changed those times, this is the
only way to tell whether a source was edited.
"""

import os
import re
import shlex
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from rocmtest import process
from rocmtest.process.conventions import WINDOWS
from rocmtest.workspace.build_inputs import tool_variables

#: This limits the time spent on all the objects of one build folder together.
_SECONDS = 10.0
_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")
_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|C|cu|hip)$")
#: With these, the command is more than one compiler, or writes files beside its object.
_UNSAFE = re.compile(
    r"[&|;<>]+$|\$\(|@|__run_co_compile|--?(save-temps|keep|serialize-diag)|-f(module|dump|deps)"
    r"|-MJ|-Wp,|-Wa,-a"
)
_DEPFILE_FLAGS = {"-MD": 0, "-MMD": 0, "-MF": 1, "-MT": 1}
_ERROR_IN_SOURCE = re.compile(r"(?m)(:\d+|\(\d+\)): error")
_COMPILER = re.compile(rb"(?:GCC: |clang version )[ -~]+")
_TIME_OF_BUILD = re.compile(rb"\d\d:\d\d:\d\d| [ \d]\d 20\d\d\b")


class Recompiler:
    def __init__(self, build_dir: str) -> None:
        self._build_dir, self._seconds_left = build_dir, _SECONDS

    def gives_the_same(self, output: str, command_of: Callable[[str], str]) -> bool | None:
        """Returns None if that cannot be found out, or not in the time that is left."""
        if WINDOWS or self._seconds_left <= 0 or not output.endswith(".o"):
            return None
        start = time.monotonic()
        try:
            return self._compare(Path(output).read_bytes(), command_of(output), start)
        except (process.CannotStart, OSError, ValueError):
            return None
        finally:
            self._seconds_left -= time.monotonic() - start

    def _compare(self, old: bytes, line: str, start: float) -> bool | None:
        words, folder = shlex.split(line), self._build_dir
        if words[:1] == ["cd"] and words[2:3] == ["&&"]:
            folder, words = words[1], words[3:]
        if not any(map(_SOURCE.search, words)) or any(map(_UNSAFE.match, words)):
            return None
        # A launcher would fill its cache or start its server, and it may have rewritten paths.
        is_launched = os.path.basename(words[0]) in _LAUNCHERS
        words = _without_depfile(words[1:] if is_launched else words)
        new = self._compile(words, folder, start + self._seconds_left)
        if new == old:
            return True
        if new is None or is_launched or any("native" in w for w in words if w.startswith("-m")):
            return None
        if not new:
            return False
        if _TIME_OF_BUILD.search(new) or set(_COMPILER.findall(new)) != set(_COMPILER.findall(old)):
            return None
        # Some compilers put a random number or the output's name into every object.
        return False if self._compile(words, folder, start + self._seconds_left) == new else None

    @staticmethod
    def _compile(words: list[str], folder: str, deadline: float) -> bytes | None:
        """Returns the object, empty bytes if the source has errors, or None after other faults."""
        with tempfile.TemporaryDirectory(prefix="rocmtest-") as scratch:
            output, at = Path(scratch, f"{os.path.basename(scratch)}.o"), words.index("-o") + 1
            finished, said = process.capture(
                [*words[:at], str(output), *words[at + 1 :]],
                timeout=max(deadline - time.monotonic(), 0.01),
                cwd=folder,
                env={**tool_variables(), "PWD": folder, "TMPDIR": scratch},
            )
            if finished.ok:
                return output.read_bytes()
            return b"" if _ERROR_IN_SOURCE.search(said) else None


def _without_depfile(words: list[str]) -> list[str]:
    kept, rest = [], iter(words)
    for word in rest:
        if word not in _DEPFILE_FLAGS:
            kept.append(word)
        elif _DEPFILE_FLAGS[word]:
            next(rest, None)
    return kept
