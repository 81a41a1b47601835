"""`--compare-with OLD`: what changed since an earlier run."""

from dataclasses import replace
from pathlib import Path

import pytest

from rocmtest.errors import RocmtestError
from rocmtest.files import typed_path
from rocmtest.model import Comparison, Run
from rocmtest.plugin.context import context_of
from rocmtest.plugin.option_names import add_option

_OLD = pytest.StashKey[Run | None]()
_COMPARISON = pytest.StashKey[Comparison]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add_option(
        parser,
        "--compare-with",
        type=Path,
        metavar="OLD",
        help="report what changed since the run with this output folder or results.json",
    )


def old_run(config: pytest.Config) -> Run | None:
    """Call it before the output folder is cleared, since that may be the folder it names."""
    if _OLD not in config.stash and (path := config.option.rocmtest_compare_with):
        from rocmtest.distribute.joining import read_output

        try:
            config.stash[_OLD] = read_output(typed_path(config.invocation_params.dir, path))
        except (RocmtestError, OSError) as error:
            raise pytest.UsageError(f"--compare-with: {error}") from error
    return config.stash.get(_OLD, None)


def compared(config: pytest.Config, run: Run) -> Run:
    """With its comparison, which also goes to GitHub's step summary."""
    if not (old := old_run(config)):
        return run
    from rocmtest.reports.compare import compare
    from rocmtest.reports.step_summary import publish

    comparison = config.stash[_COMPARISON] = compare(old, run)
    warnings = publish(comparison, context_of(config).settings.environ)
    return replace(run, comparison=comparison, warnings=(*run.warnings, *warnings))


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    if comparison := terminalreporter.config.stash.get(_COMPARISON, None):
        from rocmtest.reports.compare import MOST_IN_A_SUMMARY, comparison_lines

        terminalreporter.write_sep("=", "comparison")
        for line in comparison_lines(comparison, MOST_IN_A_SUMMARY):
            terminalreporter.write_line(line)
