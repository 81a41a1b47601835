"""`--rerun-from`, and what `--lf` needs in order to show an order-dependent failure again."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pytest

from rocmtest.errors import RocmtestError, SchedulingError
from rocmtest.files import typed_path
from rocmtest.kinds.base import STAND_IN
from rocmtest.model import Outcome, Result, Run, naming, split_pinned
from rocmtest.plugin.internals import LAST_FAILED

TESTS = pytest.StashKey[list[str]]()
#: Order-dependent failures and their polluters, which must share a process.
_TOGETHER = pytest.StashKey[set[str]]()
_FAILED = pytest.StashKey[set[str]]()
_CACHE_KEY = "rocmtest/together"


def sources_of(config: pytest.Config) -> list[Path]:
    return [
        typed_path(config.invocation_params.dir, path) for path in config.option.rocmtest_rerun_from
    ]


def read_tests(config: pytest.Config) -> None:
    from rocmtest.distribute.joining import read_output

    try:
        runs = {path: read_output(path) for path in sources_of(config)}
        tests = [test for path, run in runs.items() for test in _unsettled(run, path)]
    except (RocmtestError, OSError) as error:
        raise pytest.UsageError(f"--rerun-from: {error}") from error
    config.stash[TESTS] = list(dict.fromkeys(tests))
    config.stash[_FAILED] = {r.id for run in runs.values() for r in run.results if r.outcome.is_bad}
    if not config.option.rocmtest_each_gpu and any(split_pinned(test)[1] for test in tests):
        raise pytest.UsageError("--rerun-from: those tests were of single GPUs; add --each-gpu")
    config.stash[_TOGETHER] = {t for run in runs.values() for t in _entangled(run.results)}


def _unsettled(run: Run, path: Path) -> Iterator[str]:
    """With those that must run before one of them for its failure to show."""
    if run.faults and not (run.results or run.not_started):
        raise SchedulingError(f"the run in {path} got to no test ({run.faults[0]}); run it whole")
    yield from _entangled(run.results)
    yield from (result.id for result in run.results if result.outcome.is_bad)
    yield from _peers_of_failures(run.results)
    yield from run.not_started


def _entangled(results: Iterable[Result]) -> Iterator[str]:
    for result in (result for result in results if result.after and result.outcome.is_bad):
        yield from (f"{result.id.rpartition('::')[0]}::{name}" for name in result.after)
        yield result.id


def _peers_of_failures(results: Sequence[Result]) -> list[str]:
    """A device's benchmark is judged by the same on other devices."""
    measured = [r for r in results if r.measurements and split_pinned(r.id)[1]]
    failed = {split_pinned(result.id)[0] for result in measured if result.outcome.is_bad}
    return [result.id for result in measured if split_pinned(result.id)[0] in failed]


def unchecked(config: pytest.Config, results: Iterable[Result]) -> list[str]:
    """A fault if any test that failed there only skipped here."""
    failed = config.stash.get(_FAILED, None)
    again = (result for result in results if result.id in failed) if failed else ()
    skipped = [r.id for r in again if r.outcome is Outcome.SKIPPED and not r.is_excused]
    return naming("--rerun-from: these failed in that run, and only skipped here", skipped)


def must_run_together(config: pytest.Config) -> set[str]:
    is_cached = getattr(config.option, "lf", False) and hasattr(config, "cache")
    remembered = config.cache.get(_CACHE_KEY, []) if is_cached else []
    return {*config.stash.get(_TOGETHER, ()), *remembered}


def remember_polluters(config: pytest.Config, results: Sequence[Result]) -> None:
    """To --lf they count as failed, and so do an outlier's peers.

    pytest has written its own list by now.
    """
    if not (hasattr(config, "cache") and (failed := config.cache.get(LAST_FAILED, {}))):
        return
    before = {test for test in config.cache.get(_CACHE_KEY, []) if test in failed}
    if (together := before | set(_entangled(results))) != before:
        config.cache.set(_CACHE_KEY, sorted(together))
    if companions := [*together, *_peers_of_failures(results)]:
        config.cache.set(LAST_FAILED, failed | dict.fromkeys(companions, True))


def choose(
    tests: Sequence[str], items: Sequence[pytest.Item]
) -> tuple[set[pytest.Item], list[str]]:
    """The items, and a fault if any test has none. What could not be collected is taken whole."""
    wanted, chosen, found = set(tests), set(), set()
    for item in items:
        ids = [node.nodeid for node in item.listchain()]
        if named := wanted.intersection([*ids, f"{ids[-2]}::{STAND_IN}"]):
            chosen.add(item)
            found |= named
    absent = [test for test in tests if test not in found]
    what = f"--rerun-from: {len(absent)} tests are not here; give the paths and flags of that run"
    return chosen, naming(what, absent)
