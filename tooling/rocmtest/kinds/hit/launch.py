"""Starts a HIT test as the original would. CTest imports this for every test, so it is light."""

import os
import re
from collections.abc import Sequence

from rocmtest.engine.sandbox import Sandbox
from rocmtest.process import Finished

#: CTest's default, which the trees were written against.
TIMEOUT_SECONDS = 1500.0
# The look-behind comes second so that the search can skip ahead to the word.
_PASSED = re.compile(r"PASSED(?<![A-Za-z]PASSED)(?![A-Za-z])")
_NOT_TEST_DATA = {
    *("Makefile", "Testing", "install_manifest.txt", "rocprof-sys-pytest-output"),
    *("rocmtest.json", "test-programs", "hit-catalog", "output.log", "repeat.sh"),
}


def data_in(build_root: str) -> list[str]:
    """Returns the files that a test may open by a path relative to the build root."""
    names = [
        name
        for name in os.listdir(build_root)
        if name not in _NOT_TEST_DATA
        and not name.startswith((".", "CMake", "CTest"))
        and not name.endswith((".cmake", ".ninja", "-tests.pyz"))
    ]
    if "share" in names and _holds_only_our_files(f"{build_root}/share"):
        names.remove("share")
    return [f"{build_root}/{name}" for name in names]


def _holds_only_our_files(share: str) -> bool:
    return all(os.path.isdir(f"{share}/{name}/tests/hit-catalog") for name in os.listdir(share))


def launch(
    sandbox: Sandbox, program: str, args: Sequence[str], data: Sequence[str], hip_path: str | None
) -> Finished:
    wanted = hip_path and "HIP_PATH" not in sandbox.environ and os.path.isdir(hip_path)
    env = {"HIP_PATH": hip_path} if hip_path and wanted else None
    with sandbox.linked(data):
        # The original always passes a lone space first. Some tests need it when there is no
        # other argument; others misread their numbers because of it.
        return sandbox.run([program, *(args or [" "])], env=env)


def printed_passed(finished: Finished) -> bool:
    return bool(finished.log.search(_PASSED))
