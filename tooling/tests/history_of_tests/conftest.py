import os
from contextlib import ExitStack

import pytest
from click.testing import CliRunner

from history_of_tests.served import serving
from rocmtest.cli._commands import cli

_OF_CI = ("GITHUB_", "CI_", "BUILDKITE_", "BUILD_", "SYSTEM_", "GIT_", "BENCHMARK_DB_")


@pytest.fixture(autouse=True)
def _outside_ci(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(_OF_CI) or name in ("API_KEY", "CHANGE_ID", "BRANCH_NAME"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("ROCMTEST_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def history():
    """Runs `rocmtest history` in this process, and returns what it printed."""

    def run(*words, expect=0, **environ):
        words = ["history", *map(str, words)]
        ended = CliRunner().invoke(cli, words, env=environ, catch_exceptions=False)
        assert ended.exit_code == expect, ended.output
        return ended.output

    return run


@pytest.fixture
def serve():
    """Starts a server on a folder, and gives its address."""
    with ExitStack() as stack:
        yield lambda folder, key="key": stack.enter_context(serving(folder, key))
