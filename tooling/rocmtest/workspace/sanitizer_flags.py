"""The flags that build with sanitizers, and the check that a compiler has them."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rocmtest import process
from rocmtest.config.settings import Settings
from rocmtest.workspace.tree import WorkspaceError

_TRIAL_SECONDS = 300


def sanitizer_flags(names: Sequence[str]) -> list[str]:
    """For GCC and Clang. None has a comma, at which nvcc would split it."""
    flags = [f"-fsanitize={name}" for name in names]
    # Otherwise UBSan prints its finding and goes on, and the test passes.
    return [*flags, "-fno-sanitize-recover=all", "-fno-omit-frame-pointer"] if flags else []


def check_sanitizers(hipcc: Path, names: Sequence[str], settings: Settings) -> None:
    """Their libraries are often a package of their own, whose lack only a link shows."""
    with tempfile.TemporaryDirectory(prefix="rocmtest-") as scratch:
        source = Path(scratch, "trial.cpp")
        source.write_text(
            "int main(int count, char** words) { return *words[count - 1] << count; }\n"
        )
        command = [os.fspath(hipcc), os.fspath(source), "-o", f"{scratch}/trial"]
        finished, said = process.capture(command, timeout=_TRIAL_SECONDS, env=settings.environ)
    if not finished.ok:
        raise WorkspaceError(
            f"this platform's compiler cannot build with the sanitizers {', '.join(names)}; "
            "install their libraries, or build without them. "
            f"It {finished.ending}:\n{said.strip()[-2000:]}"
        )
