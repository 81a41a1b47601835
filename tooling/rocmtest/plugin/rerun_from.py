"""`--rerun-from`, and what `--lf` needs in order to show an order-dependent failure again."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pytest

from rocmtest.errors import RocmtestError, SchedulingError
from rocmtest.model import Result, Run, naming, split_pinned

TESTS = pytest.StashKey[list[str]]()
#: Order-dependent failures and their polluters, which must share a process.
_TOGETHER = pytest.StashKey[set[str]]()
_CACHE_KEY = "rocmtest/together"


def sources_of(config: pytest.Config) -> list[Path]:
    return [config.invocation_params.dir / path.expanduser() for path in config.option.rerun_from]


def read_tests(config: pytest.Config) -> None:
    from rocmtest.distribute.joining import read_output

    try:
        runs = {path: read_output(path) for path in sources_of(config)}
        tests = [test for path, run in runs.items() for test in _unsettled(run, path)]
    except (RocmtestError, OSError) as error:
        raise pytest.UsageError(f"--rerun-from: {error}") from error
    config.stash[TESTS] = list(dict.fromkeys(tests))
    config.stash[_TOGETHER] = {t for run in runs.values() for t in _entangled(run.results)}


def _unsettled(run: Run, path: Path) -> Iterator[str]:
    """With those that must run before one of them for its failure to show."""
    if run.faults and not (run.results or run.not_started):
        raise SchedulingError(f"the run in {path} got to no test ({run.faults[0]}); run it whole")
    yield from _entangled(run.results)
    yield from (result.id for result in run.results if result.outcome.is_bad)
    yield from run.not_started


def _entangled(results: Iterable[Result]) -> Iterator[str]:
    for result in (result for result in results if result.after and result.outcome.is_bad):
        yield from (f"{result.id.rpartition('::')[0]}::{name}" for name in result.after)
        yield result.id


def must_run_together(config: pytest.Config) -> set[str]:
    is_cached = getattr(config.option, "lf", False) and hasattr(config, "cache")
    remembered = config.cache.get(_CACHE_KEY, []) if is_cached else []
    return {*config.stash.get(_TOGETHER, ()), *remembered}


def remember_polluters(config: pytest.Config, results: Sequence[Result]) -> None:
    """To --lf they count as failed. pytest has written its own list by now."""
    if not (hasattr(config, "cache") and (failed := config.cache.get("cache/lastfailed", {}))):
        return
    before = {test for test in config.cache.get(_CACHE_KEY, []) if test in failed}
    if (together := before | set(_entangled(results))) != before:
        config.cache.set(_CACHE_KEY, sorted(together))
    if together:
        config.cache.set("cache/lastfailed", failed | dict.fromkeys(together, True))


def choose(
    tests: Sequence[str], items: Sequence[pytest.Item]
) -> tuple[set[pytest.Item], list[str]]:
    """The items, and a fault if any test has none. What could not be collected is taken whole."""
    tests = list(dict.fromkeys(split_pinned(test)[0] for test in tests))
    wanted, chosen, found = set(tests), set(), set()
    for item in items:
        ids = [node.nodeid for node in item.listchain()]
        if named := wanted.intersection([*ids, f"{ids[-2]}::cases"]):
            chosen.add(item)
            found |= named
    absent = [test for test in tests if test not in found]
    what = f"--rerun-from: {len(absent)} tests are not here; give the paths and flags of that run"
    return chosen, naming(what, absent)
