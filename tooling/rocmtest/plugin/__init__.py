"""pytest's door into a run, which `-p rocmtest.plugin` or a conftest.py's `pytest_plugins` opens.

It turns items and marks into the run's tests, and the run's events into pytest's reports. The
rules of a run are in `rocmtest.run`.

These modules have hooks or fixtures, and are listed as a run meets them. The others serve them.
`traces` is loaded only by name, since its options would collide with the files that it replaces.
"""

import importlib

import pytest

MODULES = [
    "rocmtest.plugin.guarding",  # for a run that dies or is refused
    "rocmtest.plugin.requirements",  # --require
    "rocmtest.plugin.options",  # all other flags, and the markers
    "rocmtest.plugin.paths",  # what the named paths and ids stand for
    "rocmtest.plugin.file_names",  # those that are not UTF-8
    "rocmtest.plugin.session",  # calls the stages of the run
    "rocmtest.plugin.placement",  # has a worker collect the Python tests
    "rocmtest.plugin.native",  # collects native tests
    "rocmtest.plugin.selection",  # makes tests of the items, and selects among them
    "rocmtest.plugin.door",  # hands the selected tests to the run
    "rocmtest.plugin.parallel.worker",  # the same, as a worker sees it
    "rocmtest.plugin.cutting",  # of what is printed in collection
    "rocmtest.plugin.attempt",  # around one Python test
    "rocmtest.plugin.display",  # the words for our outcomes
    "rocmtest.plugin.programs",  # run_program, built_program and test_output_dir
    "rocmtest.plugin.profilers.markers",
    "rocmtest.plugin.profilers.fixtures",
]


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    # Not `pytest_plugins`: for each name there, pytest reads the metadata of every package.
    # Nor `import_plugin`, which warns of each module that a conftest.py has already imported.
    for name in MODULES:
        if not pluginmanager.has_plugin(name):
            pluginmanager.register(importlib.import_module(name), name)
