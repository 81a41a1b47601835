"""Which files of a build count as its inputs, and what their times are."""

import os
import re
from dataclasses import dataclass

#: This matches objects and libraries. Other outputs may be names that no command ever creates.
BINARY = re.compile(r"\.(o|a|so[.\d]*)$")
_SYSTEM = ("/usr/", "/lib/", "/lib64/", "/bin/", "/opt/")
#: An installed rocmtest has its headers and CMake files there, and each upgrade rewrites them.
_OURS = "/rocmtest/shipped/tooling/"


@dataclass(frozen=True)
class BuildInputs:
    """Names are as the build tool has them: absolute, or relative to `build_dir`."""

    build_dir: str
    source_dir: str
    tool: str
    generator: str
    #: The configuration under test, if the build has several.
    config: str = ""

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.build_dir, name))

    def is_built(self, path: str) -> bool:
        """Says whether the path is in the build folder, which must differ from the sources."""
        return self.build_dir != self.source_dir and path.startswith(self.path(".") + os.sep)

    def counts(self, name: str) -> bool:
        """Whether a file counts as an input.

        A test machine need not have the compiler's own files.
        """
        path = self.path(name)
        if _OURS in path:  # Its virtual environment may lie among the sources.
            return False
        if self.is_built(path) or path.startswith(f"{self.source_dir}/"):
            return True
        return not path.startswith(_SYSTEM) and os.path.isdir(os.path.dirname(path))


def tool_variables() -> dict[str, str]:
    """Returns the variables for a build tool, without the emulator that a worker has preloaded."""
    return {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}


def modified_at(path: str) -> int | None:
    """Returns the file's time in nanoseconds, or None if there is no such file."""
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


def text_of(path: str | os.PathLike[str]) -> str:
    """Returns the file's text, or an empty string if there is no such file."""
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.read()).replace("\r\n", "\n")
