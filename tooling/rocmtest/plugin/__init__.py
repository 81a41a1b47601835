"""The pytest plugin. It is opt-in: `-p rocmtest.plugin`, or `pytest_plugins` in a conftest.py.

These modules have hooks or fixtures, and are listed as a run meets them. The others serve them.
`traces` is loaded only by name, since its options would collide with the files that it replaces.
"""

import importlib

import pytest

MODULES = [
    "rocmtest.plugin.guarding",  # for a run that dies or is refused
    "rocmtest.plugin.requirements",  # --require
    "rocmtest.plugin.options",  # all other flags, and the markers
    "rocmtest.plugin.recording.node",  # --each-gpu and --expect-gpus
    "rocmtest.plugin.choosing.paths",  # what the named paths and ids stand for
    "rocmtest.plugin.file_names",  # those that are not UTF-8
    "rocmtest.plugin.session",  # the stages before the first test, and the header
    "rocmtest.plugin.slurm",  # hands the whole run to a job array instead
    "rocmtest.plugin.native",  # collects native tests
    "rocmtest.plugin.choosing.rules",  # applies the config file
    "rocmtest.plugin.choosing.excuses",  # to known failures
    "rocmtest.plugin.choosing.each_gpu",  # makes a test for each device
    "rocmtest.plugin.selection",  # labels, tiers, fixtures and shards
    "rocmtest.plugin.dispatch",  # gives the selected tests to the engine
    "rocmtest.plugin.rounds",  # again and again, under --repeat
    "rocmtest.plugin.parallel.worker",  # the same, as an xdist worker sees it
    "rocmtest.plugin.recording.cutting",  # of what is printed in collection
    "rocmtest.plugin.attempt",  # around one Python test
    "rocmtest.plugin.programs",  # run_program, built_program and test_output_dir
    "rocmtest.plugin.profilers",  # finds them
    "rocmtest.plugin.profilers.markers",
    "rocmtest.plugin.profilers.fixtures",
    "rocmtest.plugin.recording.comparison",  # --compare-with
    "rocmtest.plugin.summary",
]


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    # Not `pytest_plugins`: for each name there, pytest reads the metadata of every package.
    # Nor `import_plugin`, which warns of each module that a conftest.py has already imported.
    for name in MODULES:
        if not pluginmanager.has_plugin(name):
            pluginmanager.register(importlib.import_module(name), name)
