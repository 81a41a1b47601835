"""Declares the run's flags and markers to pytest, and reads the run's options from pytest's."""

import shlex
import sys
from pathlib import Path

import pytest

from rocmtest.kinds.registry import KINDS
from rocmtest.plugin.internals import is_worker
from rocmtest.plugin.option_names import add_options, our_values
from rocmtest.run.option_table import our_options
from rocmtest.run.options import Options

_MARKERS = {
    "gpu": "runs kernels, on a GPU of its own or, on the host platform, on the CPU",
    "multi_gpu(n)": "needs n GPUs at once",
    "gpu_memory(amount)": "uses at most so much of each GPU, as '4GiB', and may share it",
    "heavy": "uses much CPU and memory, so few such tests run at once",
    "exclusive": "needs the machine to itself",
    "timeout(seconds)": "the limit for the test, and for each program that it runs",
    "disable(name)": "in CI mode, drop this check, or 'all'",
    "slow": "takes much longer than most tests",
}
_ONLY_LOOKING = (
    *("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test"),
    *("help", "markers", "cacheshow"),
)
#: --ff, --nf, pytest-randomly and pytest-random-order each choose the order.
_OF_AN_ORDER = ("failedfirst", "newfirst", "randomly_reorganize", "random_order_enabled")


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser, (pair for pair in our_options() if pair[0] != "--require"))
    for name in ("rocmtest_suites", "rocmtest_launcher", "rocmtest_pyz"):
        parser.addini(name, "set by `rocmtest run` or the .pyz itself", default="")
    parser.addini("rocmtest_run", "likewise, unless it runs a user's tests", "bool", default=False)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    for markers in (_MARKERS, *(kind.MARKERS for kind in KINDS.values())):
        for name, meaning in markers.items():
            config.addinivalue_line("markers", f"{name}: {meaning}")
    option = config.option
    if option.rocmtest_monochrome:
        option.color = "no"
    if option.rocmtest_show_config_only:
        option.collectonly, option.verbose, option.no_header = True, max(option.verbose, 0), False
    if option.rocmtest_ci_mode:
        option.verbose, option.reportchars = option.verbose or 1, f"{option.reportchars}s"
        option.tbstyle = "short" if option.tbstyle == "auto" else option.tbstyle


def read_options(config: pytest.Config) -> Options:
    options, given = Options(**our_values(config)), vars(config.option)
    options.here, options.pyz = config.invocation_params.dir, config.getini("rocmtest_pyz")
    options.launcher, options.arguments = _invocation(config)
    options.paths, options.sources = given["file_or_dir"], config.args
    options.suites = Path(config.rootpath) if config.getini("rocmtest_run") else None
    options.keyword, options.markexpr = given["keyword"], given["markexpr"]
    options.lf, options.maxfail = given.get("lf", False), given["maxfail"] or 0
    options.most_reruns = given.get("max_suite_reruns")
    options.shows_details = given.get("tbstyle") != "no"
    options.has_own_order = any(map(given.get, _OF_AN_ORDER))
    restarts = given.get("maxworkerrestart")
    options.most_restarts = None if restarts is None else int(restarts)
    options.collectonly, options.is_worker = given["collectonly"], is_worker(config)
    options.runs_tests = not any(map(given.get, _ONLY_LOOKING))
    if given.get("xmlpath"):
        options.xmlpath, options.junit_prefix = given["xmlpath"], given["junitprefix"] or ""
        options.junit_suite = config.getini("junit_suite_name")
        config.option.xmlpath = None  # This keeps pytest's own writer from starting.
    return options


def _invocation(config: pytest.Config) -> tuple[list[str], list[str]]:
    """Returns the command with which the user starts a run, and the arguments of this run."""
    arguments = list(map(str, config.invocation_params.args))
    if launcher := config.getini("rocmtest_launcher"):
        own = arguments[arguments.index(f"rocmtest_launcher={launcher}") + 1 :]
        return shlex.split(launcher), own
    return [sys.executable, "-m", "pytest"], arguments


def disabled_checks(item: pytest.Item) -> set[str]:
    """Returns the names in the test's `disable` markers, if those are in force."""
    if not item.config.option.rocmtest_ci_mode or item.config.option.rocmtest_allow_disabled:
        return set()
    return {name for mark in item.iter_markers("disable") for name in mark.args or ("all",)}
