"""What each test needs: from its markers, and from rocmtest.toml for tests that cannot have any."""

from pathlib import Path

import pytest

from rocmtest.config.rules import CONFIG_NAME, Needs, Rule, SchedulingError, read_rules
from rocmtest.plugin.context import context_of
from rocmtest.workspace.sources import suites_folder

_RULES = pytest.StashKey[list[Rule]]()


def needs_of(item: pytest.Item) -> Needs:
    marks = {mark.name: mark for mark in reversed(list(item.iter_markers()))}
    gpus = int("gpu" in marks)
    if several := marks.get("multi_gpu"):
        gpus = several.args[0] if several.args else several.kwargs.get("n", 2)
        if type(gpus) is not int or gpus < 1:
            raise pytest.UsageError(f"{item.nodeid}: multi_gpu takes a whole number from 1")
    return Needs(gpus, "heavy" in marks, "exclusive" in marks)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("rocmtest").addoption(
        "--test-config",
        type=Path,
        metavar="FILE",
        help=f"GPUs, slots and timeouts by test name (default: ./{CONFIG_NAME} if it is there)",
    )


def pytest_configure(config: pytest.Config) -> None:
    for marker in (
        "gpu: runs kernels, on a GPU of its own or, on the host platform, on the CPU",
        "multi_gpu(n): needs n GPUs at once",
        "heavy: uses much CPU and memory, so few such tests run at once",
        "exclusive: needs the machine to itself",
    ):
        config.addinivalue_line("markers", marker)


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    context, named = context_of(config), config.option.test_config
    own = config.invocation_params.dir / (named or CONFIG_NAME)
    paths = [suites_folder(context.settings) / CONFIG_NAME] if context.tree.bundled else []
    paths += [own] if named or own.is_file() else []
    try:
        config.stash[_RULES] = [rule for path in paths for rule in read_rules(path)]
    except SchedulingError as error:
        raise pytest.UsageError(str(error)) from error


def pytest_itemcollected(item: pytest.Item) -> None:
    for rule in item.config.stash[_RULES]:
        if rule.pattern.search(item.nodeid):
            marks = [
                rule.gpus and pytest.mark.multi_gpu(rule.gpus),
                rule.heavy and pytest.mark.heavy,
                rule.exclusive and pytest.mark.exclusive,
                rule.timeout and pytest.mark.timeout(rule.timeout),
            ]
            for mark in marks:
                if isinstance(mark, pytest.MarkDecorator):
                    item.add_marker(mark, append=False)
    if item.get_closest_marker("multi_gpu"):
        item.add_marker("gpu")
