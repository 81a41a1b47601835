"""`rocmtest run`. It runs native tests directly if it can, and otherwise starts pytest."""

import gc
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from rocmtest.cli._entry_point import EntryPoint
from rocmtest.errors import RocmtestError
from rocmtest.process import guard
from rocmtest.run.guarding import Watch

_INTERRUPTED, _REFUSED = 2, 4


def run(arguments: Sequence[str], entry_point: EntryPoint) -> int:
    def work(watch: Watch) -> int:
        watch.expect(arguments, Path.cwd(), entry_point.pyz)
        return _through_a_door(arguments, entry_point, watch)

    return under_watch(entry_point, work)


def under_watch(entry_point: EntryPoint, work: Callable[[Watch], int]) -> int:
    if entry_point.owns_process:
        guard.start()
        # Modules and collected tests live until the end, so searching them for garbage wastes time.
        gc.set_threshold(1_000_000)
    watch, status = Watch(), _REFUSED
    try:
        status = work(watch)
    except (RocmtestError, OSError) as error:
        print(f"ERROR: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        status = _INTERRUPTED
    finally:
        watch.end(status)
        watch.close()
    return status


def _through_a_door(arguments: Sequence[str], entry_point: EntryPoint, watch: Watch) -> int:
    from rocmtest.cli._places import Places, in_an_ordinary_project, with_paths_of_tier
    from rocmtest.run import direct
    from rocmtest.run.arguments import help_text, in_one_spelling, parse, with_default_slots
    from rocmtest.run.rerun_from import CacheFolder

    words = list(in_one_spelling(arguments))
    if not {"-h", "--help"}.isdisjoint(words):
        print(help_text(), end="")
        return 0
    words = with_paths_of_tier(with_default_slots(words))
    words = words if entry_point.pyz else in_an_ordinary_project(words)
    places = Places.of(words, entry_point.pyz)
    if options := parse(words):
        options.launcher, options.pyz = entry_point.launcher, entry_point.pyz
        options.suites = Path(os.path.abspath(places.suites))
        if direct.can_take(options):
            return direct.run(options, direct.DirectDoor(CacheFolder(places.cache)), watch)
    from rocmtest.cli._pytest import run_pytest

    return run_pytest(words, places, entry_point, watch)
