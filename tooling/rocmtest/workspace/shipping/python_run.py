"""Builds the pytest arguments that run a shipped suite from its working copy."""

import glob
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from rocmtest.model import path_in
from rocmtest.workspace.shipping.python_plugins import missing_plugins
from rocmtest.workspace.shipping.suite import ShippingError, read_suite
from rocmtest.workspace.shipping.working_copy import WorkingCopy


def pytest_arguments(copy: WorkingCopy, arguments: Sequence[str]) -> list[str]:
    described = copy.suite.pytest
    given = [*os.environ.get("PYTEST_ADDOPTS", "").split(), *arguments]
    if missing := list(missing_plugins(described["plugins"], given)):
        packages = " ".join(described["plugins"][name] for name in missing)
        turn_off = " ".join(f"-p no:{name}" for name in missing)
        raise ShippingError(
            f"this suite uses pytest plugins that {sys.executable} lacks: {packages}. Run "
            f"`{shlex.quote(sys.executable)} -m pip install {packages}`, or give {turn_off} to run "
            "the tests without them"
        )
    root = copy.folder / described["root"]
    ini = copy.folder / described["ini"] if described["ini"] else os.devnull
    return ["-c", str(ini), f"--rootdir={root}", f"--confcutdir={root}", "-o", "rocmtest_run=true"]


def paths_in_suite(names: Sequence[str], root: Path, manifest: Path) -> list[str]:
    """Turns the user's test names into paths in the working copy, even inside a checkout."""
    suite = read_suite(manifest)
    folder = root.parents[len(Path(suite.pytest["root"]).parts) - 1]
    paths = []
    for name in names:
        path, colons, inside = name.partition("::")
        typed = Path(os.path.abspath(path))
        originals = (old for old in suite.places if typed.is_relative_to(old))
        moved = [folder / suite.places[old] / typed.relative_to(old) for old in originals]
        path = str(moved[0]) if moved else os.path.normpath(root / path)
        paths.append(f"{path}{colons}{inside}" if moved or os.path.exists(path) else name)
    # Until the suite's conftest.py is read, the values of its options are taken for names.
    if any(path.startswith(f"{folder}/") or path_in(path).endswith(".py") for path in paths):
        return paths
    patterns = (os.path.join(glob.escape(str(root)), each) for each in suite.pytest["paths"])
    whole = [path for each in patterns for path in sorted(glob.glob(each, recursive=True))]
    return [*(whole or [str(root)]), *paths]
