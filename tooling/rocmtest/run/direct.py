"""The direct door, which runs native tests without pytest. It never imports pytest."""

import os
import sys
import time
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from rocmtest.config.expressions import compile_expression, is_expression
from rocmtest.config.rules import CONFIG_NAME, PROFILER_MARKERS, read_rules
from rocmtest.errors import RocmtestError, SettingError
from rocmtest.kinds.base import Group
from rocmtest.model import ANCHORS, ExitStatus, Outcome, Result, Run, TestSpec, first_line, path_in
from rocmtest.reports.summary import counted, totals
from rocmtest.run import events
from rocmtest.run.console import Console
from rocmtest.run.door import Door
from rocmtest.run.guarding import Watch
from rocmtest.run.names import name_sources
from rocmtest.run.opening import open_context
from rocmtest.run.options import Options, prepare
from rocmtest.run.output import ConsoleCopy
from rocmtest.run.rerun_from import CacheFolder, last_failed
from rocmtest.run.rules import markers_in
from rocmtest.run.screen import Screen, Style, Terminal
from rocmtest.run.selection import fixtures_of, in_debugger, without_devices
from rocmtest.run.stages import Stages
from rocmtest.run.tests import Test


def can_take(options: Options) -> bool:
    """Says whether only native tests are named, and no user setting would change a pytest run."""
    kinds = ["ctest"] if options.therock else []
    anchors = [ANCHORS[kind] for kind in (*kinds, *options.named_kinds)]
    assert options.suites
    return bool(
        anchors
        and all(
            path_in(path) in anchors and not os.path.exists(path_in(path)) for path in options.paths
        )
        and not (options.suites / "conftest.py").exists()
        and not (os.environ.get("PYTEST_ADDOPTS") or os.environ.get("PYTEST_PLUGINS"))
        and not (options.extended or options.ci_mode or options.show_config_only)
        and is_expression(options.keyword)
        and is_expression(options.markexpr)
        and not _has_profiler_markers(options.path(options.test_config or CONFIG_NAME))
    )


def _has_profiler_markers(config: Path) -> bool:
    rules = read_rules(config) if config.is_file() else ()
    return any(PROFILER_MARKERS.intersection(markers_in(rule.markers)) for rule in rules)


def run(options: Options, door: "DirectDoor", watch: Watch) -> int:
    with ExitStack() as resources:
        prepare(options, resources)
        name_sources(options, [f"{options.suites}{os.sep}{name}" for name in options.paths])
        context = open_context(options, resources, watch)
        if options.slurm is not None:
            from rocmtest.run.slurm import run_on_slurm

            return run_on_slurm(context)
        copy = ConsoleCopy(options, context.output, resources)
        return door.carry_out(Stages(context, watch, door.cache), copy)


def run_tests(stages: Stages, door: "DirectDoor", screen: Screen) -> int:
    """Runs the tests. Returns PASSED, or the status of whatever cut the run short."""
    options = stages.context.options
    try:
        for line in () if options.quiet else stages.header():
            screen.write(line)
        tests = door.select(stages, door.discover(stages))
        stages.expect(tests)
        for line in stages.catalog.rules.unused_skips():
            screen.write(line, Style.WARNING)
        if door.has_faults and not options.is_parallel:
            screen.write(
                "No test was started, since some tests could not be listed. With -n, the "
                "others would run",
                Style.BAD,
            )
            # pytest has this status after an error in collection too.
            return ExitStatus.INTERRUPTED
        if not options.quiet:
            screen.write(f"Starting {counted(len(tests), 'test')}, {stages.context.slots} at once")
        stages.execute(tests, door)
    except KeyboardInterrupt:
        return ExitStatus.INTERRUPTED
    except RocmtestError as error:
        print(f"ERROR: {error}", file=sys.stderr)
        return ExitStatus.REFUSED
    except Exception:  # The results so far are still reported.
        screen.write(f"INTERNALERROR\n{traceback.format_exc()}", Style.BAD)
        return ExitStatus.INTERNAL_ERROR
    return ExitStatus.PASSED


class DirectDoor(Door):
    def __init__(self, cache: CacheFolder) -> None:
        super().__init__()
        self.cache, self.has_faults = cache, False
        #: How many tests --lf has left out.
        self.not_failed = 0
        self._listed: list[Test] = []

    def carry_out(self, stages: Stages, copy: ConsoleCopy) -> int:
        """Runs the tests on rocmtest's own console, writes the reports, and returns the status."""
        options = stages.context.options
        screen = Terminal(copy, monochrome=options.monochrome)
        stages.listeners.append(console := Console(screen, options))
        ended_with = run_tests(stages, self, screen)
        console.live.erase()
        record = stages.conclude(ended_with)
        for line in stages.summary(every_cause=True):
            screen.write(*line)
        screen.write(
            last_line(record, self.not_failed), Style.BAD if record.exit_status else Style.GOOD
        )
        return record.exit_status

    def discover(self, stages: Stages) -> list[Test]:
        """Returns the tests that the user's ids name, in the order of those ids."""
        options = stages.context.options
        ids = without_devices(options.paths, options)
        for kind in options.named_kinds:
            anchor = ANCHORS[kind]
            self._listed += self._tests(stages, anchor, stages.catalog.kinds.discover(kind), ids)
        if not ids:
            return self._listed
        named = {name: [test for test in self._listed if _covers(name, test.id)] for name in ids}
        if absent := [name for name in ids if not named[name] and not self.has_faults]:
            raise SettingError(f"not found: {absent[0]}; -k selects a test by its own name")
        return list(dict.fromkeys(test for tests in named.values() for test in tests))

    def select(self, stages: Stages, tests: list[Test]) -> list[Test]:
        options, catalog, selection = stages.context.options, stages.catalog, stages.selection

        def per_gpu(tests: Iterable[Test]) -> list[Test]:
            copies = ((t, [catalog.copy_for(t, d) for d in catalog.device_sets(t)]) for t in tests)
            return [each for test, own in copies for each in own or [test]]

        def with_fixtures(tests: list[Test]) -> list[Test]:
            return tests + fixtures_of(tests, lambda: per_gpu(self._listed))

        brought_along = per_gpu(fixtures_of(tests, lambda: self._listed))
        tests = selection.narrow((per_gpu(tests) if options.each_gpu else tests) + brought_along)
        tests = _by_markers(_by_keywords(tests, options.keyword), options.markexpr)
        if options.debug_program:
            tests = [in_debugger([test for test in tests if test not in brought_along], options)]
        tests = selection.own_shard(with_fixtures(tests), stages.durations)
        chosen = with_fixtures(last_failed(self.cache, tests)) if options.lf else tests
        self.not_failed = len(tests) - len(chosen)
        return chosen

    def _tests(
        self, stages: Stages, parent: str, found: Iterable[TestSpec | Group], ids: Sequence[str]
    ) -> Iterator[Test]:
        """Yields the tests that were found.

        A group is listed only if an id may name a test in it.
        """
        catalog, suites = stages.catalog, stages.context.options.suites
        assert suites
        if ids and not any(_covers(parent, name) or _covers(name, parent) for name in ids):
            return
        anchor = suites / path_in(parent)
        try:
            listed = list(found)
        except RocmtestError as error:
            self.has_faults, text = True, str(error)
            stages.publish(events.Finished(Result(parent, Outcome.ERROR, first_line(text), text)))
            return
        for each in listed:
            if isinstance(each, Group):
                yield from self._tests(stages, f"{parent}::{each.name}", _lazily(each), ids)
            else:
                yield catalog.with_policy(catalog.native(each, parent, anchor))


def _lazily(group: Group) -> Iterator[TestSpec | Group]:
    yield from group.tests()


def _covers(name: str, test: str) -> bool:
    """Says whether `name` selects the test. As in pytest, `a` also selects `a[1]`."""
    return test == name or test.startswith((f"{name}::", *([] if "[" in name else [f"{name}["])))


def _by_keywords(tests: list[Test], expression: str) -> list[Test]:
    """Applies -k. As in pytest, a word may be part of a test's id, title or markers."""
    if not expression.strip():
        return tests
    holds = compile_expression(expression)

    def fits(test: Test) -> bool:
        names = [*test.id.split("::"), test.spec.title if test.spec else "", *test.all_markers]
        text = "\n".join(names).lower()
        return holds(lambda word: word.lower() in text)

    return list(filter(fits, tests))


def _by_markers(tests: list[Test], expression: str) -> list[Test]:
    if not expression:
        return tests
    holds = compile_expression(expression)
    return [test for test in tests if holds(test.all_markers.__contains__)]


def last_line(run: Run, not_failed: int) -> str:
    counts = totals(run.results) | {"never started": len(run.not_started)}
    counts["deselected"] = run.deselected + not_failed
    order = ("failed", "passed", "skipped", "deselected", "xfailed", "xpassed", "error")
    words = [
        counted(counts[word], word) for word in dict.fromkeys([*order, *counts]) if counts.get(word)
    ]
    return f"{', '.join(words) or 'no tests ran'} in {time.time() - run.started:.2f}s"
