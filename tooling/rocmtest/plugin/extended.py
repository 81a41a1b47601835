"""`--extended`: benchmarks and functional tests, which other runs leave out and never load."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from rocmtest.plugin.context import run_without_tree

MARKERS = ("benchmark", "functional")
_FOLDERS = ("benchmarks", "functional")
_WANTED = pytest.StashKey[bool]()


@dataclass(frozen=True)
class ExtendedTests:
    """An instance in a test module stands for all the configured tests with this marker."""

    marker: str


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rocmtest")
    group.addoption("--extended", action="store_true", help="add benchmarks and functional tests")
    group.addoption(
        "--extended-config",
        type=Path,
        metavar="PATH",
        help="their config.yml, or its folder (default: $ROCMTEST_EXTENDED_CONFIG or ./config.yml)",
    )


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "benchmark: measures speed; runs with --extended")
    config.addinivalue_line("markers", "functional: checks a tool's result; runs with --extended")
    config.stash[_WANTED] = _is_asked_for(config)
    if config.stash[_WANTED] and not config.option.help:
        from rocmtest.plugin._extended_run import ExtendedRun

        # With nothing chosen, the HIP tests are expected too.
        if config.option.keyword or config.option.markexpr or config.option.file_or_dir:
            run_without_tree(config)
        config.pluginmanager.register(ExtendedRun(config), "rocmtest-extended")


def _is_asked_for(config: pytest.Config) -> bool:
    """By the flag, by a marker, or by naming their suite."""
    selecting = re.sub(r"\bnot\s*(\([^()]*\)|\w+)", "", config.option.markexpr)
    paths = (config.invocation_params.dir / name.partition("::")[0] for name in config.args)
    folders = (path.parent if path.suffix == ".py" else path for path in paths)
    return (
        config.option.extended
        or any(word in MARKERS for word in re.findall(r"\w+", selecting))
        or any(f.name in _FOLDERS and (f.parent / "test_hit.py").is_file() for f in folders)
    )


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.stash[_WANTED]:
        return
    unasked = {item for item in items if any(mark.name in MARKERS for mark in item.iter_markers())}
    if unasked:
        config.hook.pytest_deselected(items=[item for item in items if item in unasked])
        items[:] = [item for item in items if item not in unasked]
