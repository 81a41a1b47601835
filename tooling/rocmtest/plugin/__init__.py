"""The pytest plugin. It is opt-in: `-p rocmtest.plugin`, or `pytest_plugins` in a conftest.py.

Each module here is one feature, and is loaded without being listed anywhere.
"""

import pkgutil

# Its options would collide with the conftest.py files that it exists to replace.
_LOADED_ONLY_BY_NAME = {"traces"}

pytest_plugins = [
    f"{__name__}.{module.name}"
    for module in pkgutil.iter_modules(__path__)
    if not module.name.startswith("_") and module.name not in _LOADED_ONLY_BY_NAME
] + [f"{__name__}.profilers.fixtures"]
