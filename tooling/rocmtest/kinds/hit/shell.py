"""Fills in the placeholders of a BUILD_CMD, the one directive that is a shell line."""

import re
import shlex

from rocmtest.kinds.hit.plan import Target, expand
from rocmtest.workspace.toolchain import Toolchain

_TOKEN = re.compile(r"""%(?:hip-path|rocm-path|cxx|cc|hc|[sStT])|\\.|['"]""")


def shell_line(target: Target, toolchain: Toolchain) -> str:
    """Returns the line with its values quoted, so that a path with spaces or `$` stays one word."""
    name, stem = expand(["%s", "%t"], target.file)
    values = {
        "%s": name,
        "%t": stem,
        "%S": target.file.path.rpartition("/")[0],
        "%T": target.file.folder,
        "%hc": str(toolchain.hipcc),
        "%cc": "cc",
        "%cxx": "c++",
        "%hip-path": str(toolchain.hip_path),
        "%rocm-path": str(toolchain.rocm_path),
    }
    open_quote = ""

    def fill(match: re.Match[str]) -> str:
        nonlocal open_quote
        token = match[0]
        if token in values:
            return f"{open_quote}{shlex.quote(values[token])}{open_quote}"
        if token in ("'", '"') and open_quote in ("", token):
            open_quote = "" if open_quote else token
        return token

    return _TOKEN.sub(fill, " ".join(target.directive.words[1:]))
