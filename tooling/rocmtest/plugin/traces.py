"""The input options and fixtures of rocprofiler-sdk's trace tests.

It is loaded only by name: `pytest_plugins = ["rocmtest.plugin.traces"]`, or with `-p`.
"""

from pathlib import Path
from typing import Any

import pytest

from rocmtest.files import typed_path

pytest_plugins = ["rocmtest.plugin.requirements"]

_DEFAULT_FOLDER = "rocdecode-trace/rocdecode-demo-trace"
_DEFAULT_NAMES = {
    "json": "out_results.json",
    "otf2": "out_results.otf2",
    "pftrace": "out_results.pftrace",
    "csv": "out_rocdecode_api_trace.csv",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    for format, name in _DEFAULT_NAMES.items():
        parser.getgroup("rocmtest").addoption(
            f"--{format}-input",
            default=f"{_DEFAULT_FOLDER}/{name}",
            metavar="FILE",
            help=f"the file behind the {format}_data fixture (default: %(default)s)",
        )


def _input(config: pytest.Config, format: str) -> Path:
    # Imported late, so that pytest is the first to import it and can rewrite its assertions.
    from rocmtest.plugin.requirements import skip_missing

    given = config.getoption(f"--{format}-input")
    path = typed_path(config.invocation_params.dir, given)
    if not path.is_file():
        # CTest registrations recognise the skip by these first words.
        skip_missing("traces", f"rocdecode tracing unavailable: no file {given} (--{format}-input)")
    return path


@pytest.fixture
def json_data(pytestconfig: pytest.Config) -> Any:
    """The file of --json-input as a dotdict."""
    from rocprofiler_sdk.pytest_utils.dotdict import load_dotdict

    return load_dotdict(_input(pytestconfig, "json"))


@pytest.fixture
def csv_data(pytestconfig: pytest.Config) -> list[dict[str, str]]:
    """The rows of --csv-input, with every value a string."""
    from rocmtest.traces.csv_table import read_text_rows

    return read_text_rows(_input(pytestconfig, "csv"))


@pytest.fixture
def otf2_data(pytestconfig: pytest.Config) -> Any:
    """The archive of --otf2-input as a DataFrame."""
    from rocprofiler_sdk.pytest_utils.otf2_reader import OTF2Reader

    return OTF2Reader(_input(pytestconfig, "otf2")).read()[0]


@pytest.fixture
def pftrace_data(pytestconfig: pytest.Config) -> Any:
    """The trace of --pftrace-input as a DataFrame."""
    from rocprofiler_sdk.pytest_utils.perfetto_reader import PerfettoReader

    return PerfettoReader(_input(pytestconfig, "pftrace")).read()[0]
