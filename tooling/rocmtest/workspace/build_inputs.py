"""Which changes to the files of a build make its outputs out of date."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass

#: An object or a library. Other outputs may be names that a command never creates.
BINARY = re.compile(r"\.(o|a|so[.\d]*)$")
_SYSTEM = ("/usr/", "/lib/", "/lib64/", "/bin/", "/opt/")


@dataclass(frozen=True)
class BuildInputs:
    """Names are as the build tool has them: absolute, or relative to `build_dir`."""

    build_dir: str
    source_dir: str
    tool: str
    generator: str

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.build_dir, name))

    def counts(self, name: str) -> bool:
        """A node or container that runs the tests need not have the compiler's files."""
        path = self.path(name)
        if path.startswith((f"{self.build_dir}/", f"{self.source_dir}/")):
            return True
        return not path.startswith(_SYSTEM) and os.path.isdir(os.path.dirname(path))

    def change_since(self, output: str, names: Iterable[str]) -> str:
        """Describes the first of `names` that is gone, or newer than `output`."""
        if not os.path.exists(self.path(output)):
            return f"{output} is missing"
        made = os.stat(self.path(output)).st_mtime_ns
        for path in map(self.path, filter(self.counts, names)):
            if not os.path.exists(path):
                return f"{path} is missing"
            if os.stat(path).st_mtime_ns > made:
                return f"{path} has changed"
        return ""
