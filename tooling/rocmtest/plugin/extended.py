"""`--extended`: benchmarks and functional tests, which other runs leave out and never load."""

import re

import pytest

from rocmtest.model import path_in
from rocmtest.plugin.context import run_without_tree
from rocmtest.plugin.native import NativeTests
from rocmtest.process.conventions import WINDOWS

MARKERS = ("benchmark", "functional")
_FOLDERS = ("benchmarks", "functional")
WANTED = pytest.StashKey[bool]()


class ExtendedTests(NativeTests):
    """The anchor of the configured tests with one of MARKERS."""

    def __init__(self, marker: str) -> None:
        super().__init__(marker)


def decide_whether_wanted(config: pytest.Config) -> None:
    """By the flag, by a marker, or by naming their suite."""
    option = config.option
    selecting = re.sub(r"\bnot\s*(\([^()]*\)|\w+)", "", option.markexpr)
    paths = (config.invocation_params.dir / path_in(name) for name in config.args)
    folders = (path.parent if path.suffix == ".py" else path for path in paths)
    config.stash[WANTED] = (
        option.extended
        or any(word in MARKERS for word in re.findall(r"\w+", selecting))
        or any(f.name in _FOLDERS and (f.parent / "test_hit.py").is_file() for f in folders)
    )
    # With nothing chosen, the HIP tests are expected too, where they can be built.
    if config.stash[WANTED] and (
        WINDOWS or option.keyword or option.markexpr or option.file_or_dir
    ):
        run_without_tree(config)


def prepare(config: pytest.Config) -> None:
    if config.stash[WANTED]:
        from rocmtest.plugin.extended_run import ExtendedRun

        config.pluginmanager.register(ExtendedRun(config), "rocmtest-extended")
