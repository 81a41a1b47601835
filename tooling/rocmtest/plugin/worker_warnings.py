"""Shows a worker's warnings in the main process, without importing the modules that define them.

xdist imports a warning's module to rebuild it, and gives the worker up if that fails. The module
may be a test's or a GPU library's, and the class may be one that only a function knows.
"""

import sys
import warnings
from collections.abc import Mapping
from typing import Any


def warning_from(sent: Mapping[str, Any]) -> warnings.WarningMessage:
    """`sent` is the warning as xdist's worker has serialised it."""
    module, name = sent["category_module"], sent["category_class_name"] or "Warning"
    category = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    if not (isinstance(category, type) and issubclass(category, Warning)):
        category = type(name, (Warning,), {"__module__": module})
    # The constructor of any other class may want more than the text.
    message = (category if module in ("builtins", "pytest") else Warning)(sent["message_str"])
    return warnings.WarningMessage(
        message, category, sent["filename"], sent["lineno"], line=sent["line"]
    )
