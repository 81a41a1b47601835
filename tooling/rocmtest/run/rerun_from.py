"""Implements --rerun-from and --lf, which select earlier failures and the tests they depend on."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from rocmtest.errors import RocmtestError, SchedulingError, SettingError
from rocmtest.files import write_if_changed
from rocmtest.kinds.base import STAND_IN
from rocmtest.model import Outcome, Result, Run, naming, polluter_id, split_pinned
from rocmtest.model.unfinished import is_unfinished
from rocmtest.reports.journal import JOURNAL
from rocmtest.run.options import Options
from rocmtest.run.tests import Test

#: The first is pytest's own key, so that --lf knows the failures of a run through either door.
_LAST_FAILED, _TOGETHER = "cache/lastfailed", "rocmtest/together"


class RerunFrom:
    def __init__(self, options: Options) -> None:
        from rocmtest.distribute.joining import read_output

        try:
            paths = map(options.path, options.rerun_from)
            # A refused run leaves no journal, and the results before it still say what failed.
            runs = {p: read_output(p, as_baseline=not (p / JOURNAL).exists()) for p in paths}
            tests = [test for path, run in runs.items() for test in _unsettled(run, path)]
        except (RocmtestError, OSError) as error:
            raise SettingError(f"--rerun-from: {error}") from error
        if not options.each_gpu and any(split_pinned(test)[1] for test in tests):
            raise SettingError("--rerun-from: that run tested each GPU separately; add --each-gpu")
        results = [result for run in runs.values() for result in run.results]
        self.ids, self.together = list(dict.fromkeys(tests)), set(_entangled(results))
        #: When those runs started.
        self.sources = tuple(run.started for run in runs.values())
        # A test of a lost shard has not failed, so it may skip.
        self._failed = {r.id for r in results if r.outcome.is_bad and not is_unfinished(r)}

    def choose(self, tests: Sequence[Test]) -> tuple[list[Test], list[str]]:
        """Returns the tests to rerun, and a fault if any id has no test.

        If a file or a program could not be listed in the earlier run, all its tests are chosen.
        """
        wanted, chosen, found = set(self.ids), [], set()
        for test in tests:
            if named := wanted.intersection(_ids_that_cover(test.id)):
                chosen.append(test)
                found |= named
        absent = [test for test in self.ids if test not in found]
        what = (
            f"--rerun-from: {len(absent)} tests are not here; give the paths and flags of that run"
        )
        return chosen, naming(what, absent)

    def unchecked(self, results: Iterable[Result]) -> list[str]:
        """Returns a fault if a test that failed in the earlier run was only skipped in this one."""
        again = (result for result in results if result.id in self._failed)
        skipped = [r.id for r in again if r.outcome is Outcome.SKIPPED and not r.is_excused]
        return naming("--rerun-from: these failed in that run, and only skipped here", skipped)


def _ids_that_cover(test: str) -> Iterator[str]:
    """Yields the test's id, the ids of its folders, file and groups, and that of their stand-in."""
    path, *names = test.split("::")
    yield from (folder.as_posix() for folder in Path(path).parents)
    yield from ("::".join([path, *names[:count]]) for count in range(len(names) + 1))
    yield "::".join([path, *names[:-1], STAND_IN])


def _unsettled(run: Run, path: Path) -> Iterator[str]:
    if run.faults and not (run.results or run.not_started):
        raise SchedulingError(
            f"the run in {path} did not reach any test ({run.faults[0]}); run it again "
            "without --rerun-from"
        )
    yield from _entangled(run.results)
    yield from (result.id for result in run.results if result.outcome.is_bad)
    yield from _peers_of_failures(run.results)
    yield from run.not_started


def _entangled(results: Iterable[Result]) -> Iterator[str]:
    """Yields each order-dependent failure and the tests that caused it. They share a process."""
    for result in (result for result in results if result.after and result.outcome.is_bad):
        yield from (polluter_id(result.id, name) for name in result.after)
        yield result.id


def _peers_of_failures(results: Sequence[Result]) -> list[str]:
    """Returns all copies of each failed benchmark, since a GPU is judged against the others."""
    measured = [r for r in results if r.measurements and split_pinned(r.id)[1]]
    failed = {split_pinned(result.id)[0] for result in measured if result.outcome.is_bad}
    return [result.id for result in measured if split_pinned(result.id)[0] in failed]


class Cache(Protocol):
    def get(self, key: str, default: Any) -> Any: ...
    def set(self, key: str, value: object) -> None: ...


class CacheFolder:
    """A cache for the direct door, which keeps its values in the same files as pytest's."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "v"

    def get(self, key: str, default: Any) -> Any:
        try:
            return json.loads((self._folder / key).read_bytes())
        except (ValueError, OSError):
            return default

    def set(self, key: str, value: object) -> None:
        write_if_changed(self._folder / key, json.dumps(value))


def last_failed(cache: Cache, tests: list[Test]) -> list[Test]:
    """Returns the tests that failed last time. As in pytest, that is all of them if none did."""
    failed = cache.get(_LAST_FAILED, {})
    return [test for test in tests if test.id in failed] or tests


def last_entangled(cache: Cache) -> list[str]:
    return list(cache.get(_TOGETHER, []))


def remember_failures(cache: Cache, results: Sequence[Result]) -> None:
    """Stores the failures for --lf, with the tests that caused them and the peers of a slow GPU."""
    before = cache.get(_LAST_FAILED, {})
    ended = {result.id for result in results} if before else set()
    failed = [test for test in before if test not in ended]
    failed += [result.id for result in results if result.outcome.is_bad]
    earlier = last_entangled(cache)
    together = sorted(set(earlier).intersection(failed).union(_entangled(results)))
    if together != earlier:
        cache.set(_TOGETHER, together)
    if (now := dict.fromkeys([*failed, *together, *_peers_of_failures(results)], True)) != before:
        cache.set(_LAST_FAILED, now)
