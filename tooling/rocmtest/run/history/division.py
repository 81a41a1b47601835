"""Gets the durations that divide a run into shards from the history.

Every shard must get the same durations, or some tests would run twice and others not at all.
"""

import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from rocmtest.config.settings import parse_switch
from rocmtest.errors import RocmtestError, SettingError
from rocmtest.history.nights import wire
from rocmtest.history.nights.divisions import Durations, Shard, hold, usual_durations
from rocmtest.history.nights.night import LONGEST_SECONDS, digest
from rocmtest.history.nights.store import open_store
from rocmtest.history.schema import HistoryError
from rocmtest.model import Origin, own_name
from rocmtest.run.context import Context
from rocmtest.run.history.results import OpenHistory
from rocmtest.workspace.origin import named_in_ci

_SHARED = "ROCMTEST_HISTORY_SHARED"
_REMEDY = "To divide the tests without the history, give every shard --no-history"


def shard_durations(
    context: Context,
    history: OpenHistory,
    origin: Origin,
    tests: Sequence[str],
    which: tuple[int, int],
) -> Durations:
    """Returns the durations for this set of shards. Without any, tests are divided by count."""
    # The machine and the build are no part of the key, since they may differ between shards.
    key = digest(origin.ci_run, origin.commit, which[1], sorted(tests))
    shard = Shard(key, *which, bool(origin.ci_run))
    try:
        if history.keeper.api:
            seconds = _from_server(history, shard) if context.options.record else {}
        else:
            seconds = _from_folder(context, history, shard, origin.branch)
    except RocmtestError as error:
        # Other shards may have got durations, and tests would then be left out.
        raise SettingError(
            f"this shard cannot find out which tests to run: {error}. {_REMEDY}"
        ) from error
    if known := sum(own_name(test) in seconds for test in tests):
        history.remarks.append(f"The shards were balanced by the history of {known} tests")
    return seconds


def latest_durations(context: Context, history: OpenHistory) -> Durations:
    """Returns the latest durations. Only one process asks, so an error merely leaves none."""
    try:
        if history.keeper.api and context.options.record:
            return _from_server(history, Shard(digest(time.time()), 1, 1, has_ci_run=False))
        return _in_folder(history, "")
    except RocmtestError as error:
        print(f"The history does not balance the shards: {error}", file=sys.stderr)
        return {}


def _in_folder(history: OpenHistory, branch: str) -> Durations:
    with open_store(history.keeper.folder) as store:
        return usual_durations(store, history.place, branch)


def _from_server(history: OpenHistory, shard: Shard) -> Durations:
    from rocmtest.history.client import ApiError

    assert history.keeper.api
    # The fallback server would not know what the first has told the other shards.
    api = replace(history.keeper.api, urls=history.keeper.api.urls[:1])
    body = wire.pack(**shard._asdict(), **history.place._asdict())
    try:
        reply = api.exchange(wire.DIVISION, body)["seconds"].typed(dict, described="a mapping")
    except ApiError as error:
        if error.status not in (401, 403, 404, 405):  # Every shard gets these same errors.
            raise
        history.remarks.append(f"The shards were divided by count: {error}")
        return {}
    seconds: Durations = reply.value or {}
    if not all(type(s) in (int, float) and 0 <= s < LONGEST_SECONDS for s in seconds.values()):
        reply.refuse("must map names to seconds")
    return seconds


def _from_folder(context: Context, history: OpenHistory, shard: Shard, branch: str) -> Durations:
    keeper, cache = history.keeper, context.settings.cache_dir
    is_shared = parse_switch(_SHARED, keeper.environ.get(_SHARED) or "false")
    if named_in_ci(keeper.environ).ci_run and not is_shared:
        if keeper.has_file:
            history.remarks.append(
                f"The shards were divided by count, since each CI job may have its own "
                f"{keeper.folder}. If they all share it, set {_SHARED}=1"
            )
        return {}
    # A run that has no history must not make a results folder, so it notes that in the cache.
    held, has_file = None, keeper.has_file
    with suppress(HistoryError):
        where = shard._replace(key=digest(shard.key, str(keeper.folder)))
        held = hold(cache, where, None if has_file else dict)
    if has_file and held is None:
        held = hold(keeper.folder, shard, lambda: _in_folder(history, branch))
    if has_file and not held:
        history.remarks.append(
            "The shards were divided by count, since the history had no whole run when the first "
            "of them started. A new value of ROCMTEST_CI_RUN starts another set of shards"
        )
    return held or {}
