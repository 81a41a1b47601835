import json

import pytest
from click.testing import CliRunner

import rocmtest.bench.session  # noqa: F401  Loaded once here, or pytester reloads it for each run.
from rocmtest.bench import execute
from rocmtest.cli._commands import cli
from support import write_files

_VARIABLES = (
    "THEROCK_BIN_DIR ARTIFACT_RUN_ID AMDGPU_FAMILIES BENCHMARK_DB_URL BENCHMARK_DB_FALLBACK_URL "
    "API_KEY DEPLOYED_USER EXECUTION_LABEL CI_GROUP GITHUB_EVENT_NAME GITHUB_OUTPUT "
    "RUN_EXTENDED_TESTS PROJECTS_TO_TEST TEST_LABELS LD_LIBRARY_PATH "
    "GITHUB_HEAD_REF GITHUB_REF_NAME CI_MERGE_REQUEST_IID CI_COMMIT_REF_NAME CI_DEFAULT_BRANCH"
)


@pytest.fixture(autouse=True)
def here(pytester, monkeypatch):
    """An empty current folder, and none of a CI job's variables."""
    for name in _VARIABLES.split():
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(execute, "SECONDS_PER_WATCHED", 0)
    return pytester.path


@pytest.fixture
def command():
    def invoke(*arguments, expect=0, **options):
        result = CliRunner().invoke(
            cli, list(map(str, arguments)), catch_exceptions=False, **options
        )
        assert result.exit_code == expect, result.output
        return result

    return invoke


@pytest.fixture
def tools(here, monkeypatch):
    """Puts stand-ins, each a shell script, into THEROCK_BIN_DIR."""
    (here / "rocm/bin").mkdir(parents=True)
    monkeypatch.setenv("THEROCK_BIN_DIR", str(here / "rocm/bin"))
    return lambda scripts: write_files(
        here / "rocm/bin", {name: f"#!/bin/sh\n{body}\n" for name, body in scripts.items()}
    )


@pytest.fixture
def extended(run_suite, pytester, here):
    """Runs one suite, and gives the run with the `records` and `files` that it left."""
    pytester.makepyfile(
        test_it="""
        from rocmtest.plugin.extended import ExtendedTests
        benchmarks, functional = ExtendedTests("benchmark"), ExtendedTests("functional")
        """
    )

    def run(suite, *arguments):
        before = set(here.glob("results/*.json"))
        result = run_suite("--extended", f"test_it.py::{suite}", *arguments)
        made = sorted(set(here.glob("results/*.json")) - before)
        result.files = [json.loads(path.read_text()) for path in made]
        result.records = {r["subtest"]: r for file in result.files for r in file["test_results"]}
        return result

    return run
