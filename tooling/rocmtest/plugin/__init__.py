"""pytest's door into a run. `-p rocmtest.plugin` or a conftest.py's `pytest_plugins` loads it.

It turns items and marks into the run's tests, and the run's events into pytest's reports. The rules
of a run are in `rocmtest.run`.

MODULES lists the modules that have hooks or fixtures, in the order in which a run meets them.
`traces` is loaded only by name, since its options would collide with the files that it replaces.
"""

import importlib

import pytest

MODULES = [
    "rocmtest.plugin.guarding",  # reports on a run that dies or is refused
    "rocmtest.plugin.requirements",  # declares --require
    "rocmtest.plugin.options",  # declares all other flags, and the markers
    "rocmtest.plugin.paths",  # resolves the paths and ids that the user named
    "rocmtest.plugin.file_names",  # handles names that are not UTF-8
    "rocmtest.plugin.session",  # calls the stages of the run
    "rocmtest.plugin.placement",  # decides which process collects the Python tests
    "rocmtest.plugin.native",  # collects native tests
    "rocmtest.plugin.selection",  # makes tests of the items, and selects among them
    "rocmtest.plugin.door",  # hands the selected tests to the run
    "rocmtest.plugin.parallel.worker",  # runs the tests that a worker is sent
    "rocmtest.plugin.cutting",  # shortens what is printed during collection
    "rocmtest.plugin.attempt",  # surrounds each attempt at a Python test
    "rocmtest.plugin.display",  # gives pytest the words for our outcomes
    "rocmtest.plugin.programs",  # has run_program, built_program and test_output_dir
    "rocmtest.plugin.suite_properties",  # has record_testsuite_property
    "rocmtest.plugin.profilers.markers",
    "rocmtest.plugin.profilers.fixtures",
]


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    # For each name in `pytest_plugins`, pytest would read the metadata of every package. And
    # `import_plugin` would warn about each module that a conftest.py has already imported.
    for name in MODULES:
        if not pluginmanager.has_plugin(name):
            pluginmanager.register(importlib.import_module(name), name)
