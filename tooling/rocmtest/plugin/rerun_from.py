"""`--rerun-from`: the tests that failed or never finished in another run."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pytest

from rocmtest.errors import RocmtestError, SchedulingError
from rocmtest.model import Run, naming

TESTS = pytest.StashKey[list[str]]()


def sources_of(config: pytest.Config) -> list[Path]:
    return [config.invocation_params.dir / path.expanduser() for path in config.option.rerun_from]


def read_tests(config: pytest.Config) -> None:
    from rocmtest.distribute.joining import run_in

    try:
        tests = [test for path in sources_of(config) for test in _unsettled(run_in(path), path)]
    except (RocmtestError, OSError) as error:
        raise pytest.UsageError(f"--rerun-from: {error}") from error
    config.stash[TESTS] = list(dict.fromkeys(tests))


def _unsettled(run: Run, path: Path) -> Iterator[str]:
    """With those that must run before one of them for its failure to show."""
    if run.faults and not (run.results or run.not_started):
        raise SchedulingError(f"the run in {path} got to no test ({run.faults[0]}); run it whole")
    for result in (result for result in run.results if result.outcome.is_bad):
        yield from (f"{result.id.rpartition('::')[0]}::{name}" for name in result.after)
        yield result.id
    yield from run.not_started


def choose(
    tests: Sequence[str], items: Sequence[pytest.Item]
) -> tuple[set[pytest.Item], list[str]]:
    """The items, and a fault if any test has none. What could not be collected is taken whole."""
    wanted, chosen, found = set(tests), set(), set()
    for item in items:
        ids = [node.nodeid for node in item.listchain()]
        if named := wanted.intersection([*ids, f"{ids[-2]}::cases"]):
            chosen.add(item)
            found |= named
    absent = [test for test in tests if test not in found]
    what = f"--rerun-from: {len(absent)} tests are not here; give the paths and flags of that run"
    return chosen, naming(what, absent)
