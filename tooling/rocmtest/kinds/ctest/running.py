"""Runs one test of a CTest tree."""

import argparse
import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.environment import environment
from rocmtest.kinds.ctest.listing import CTestTree
from rocmtest.kinds.ctest.request import Place
from rocmtest.kinds.ctest.review import NO_CASE_RAN, review
from rocmtest.kinds.ctest.verdict import judge, with_failed_cases
from rocmtest.model import Outcome, Verdict
from rocmtest.process import CannotStart, Finished


class Launch(NamedTuple):
    tree: CTestTree
    entry: Entry
    #: Whether other tests wait for it, and so may need what it leaves running.
    has_followers: bool
    #: A filter for the test's command line, with the cases that --gtest-filter leaves it.
    own_filter: str = ""
    #: The value of --gtest-filter, for a GoogleTest program that a launcher or a script starts.
    inherited_filter: str = ""
    #: This is set only under `rocmtest ctest`.
    place: Place | None = None


def run_test(launch: Launch, sandbox: Sandbox, options: argparse.Namespace) -> Verdict:
    tree, entry, programs = launch.tree, launch.entry, launch.tree.programs
    if fault := tree.why_unprepared(sandbox):
        return _error(fault)
    if not os.path.isdir(cwd := entry.cwd):
        return _error(f"its WORKING_DIRECTORY {cwd} does not exist{programs.hint}")
    for name in entry.words("REQUIRED_FILES"):
        if not os.access(os.path.join(cwd, name), os.R_OK):
            return _error(f"{name}, one of its REQUIRED_FILES, is missing")
    command = entry.command or tree.command_now(entry, sandbox)
    if not command:
        return _error(f"ctest cannot find its program{programs.hint or '; has that been built?'}")
    reach = programs.reach(entry, command)
    wrong = "" if reach.builds else programs.why_wrong(reach)
    if wrong and not options.ctest_verdicts:
        return _error(wrong)
    command, output_watcher = [*command, *tree.request.arguments], tree.request.output_watcher
    watching = (
        output_watcher and launch.place and output_watcher.watching(launch.place, command, sandbox)
    )
    try:
        with watching or contextlib.nullcontext():
            finished = _start(launch, command, sandbox)
    except (ValueError, CannotStart) as error:
        return _error(str(error))
    wrong = programs.why_wrong(reach) if reach.builds else wrong
    ctests = judge(entry, finished)
    ours = _error(wrong) if wrong else review(entry, finished, ctests)
    if launch.inherited_filter and ours is NO_CASE_RAN:
        return Verdict(Outcome.SKIPPED, "--gtest-filter selects none of its cases")
    return with_failed_cases(_chosen_verdict(ctests, ours, launch, options), finished)


def _start(launch: Launch, command: Sequence[str], sandbox: Sandbox) -> Finished:
    cwd = launch.entry.cwd
    inherited = {**launch.tree.environment(sandbox.environ), **sandbox.variables, "PWD": cwd}
    if launch.inherited_filter:
        inherited["GTEST_FILTER"] = launch.inherited_filter
    if launch.own_filter:
        from rocmtest.kinds.gtest.cases import filter_flag

        command = [*command, filter_flag(launch.own_filter, sandbox)]
    env = environment(launch.entry, inherited, sandbox.allotted)
    return sandbox.run(
        command, env=env, inherit=False, cwd=cwd, like_ctest=True, linger=launch.has_followers
    )


def _chosen_verdict(
    ctests: Verdict, ours: Verdict | None, launch: Launch, options: argparse.Namespace
) -> Verdict:
    """Chooses between CTest's verdict and ours."""
    verdict = ours or ctests
    # A setup that skips would keep the tests that need it from running.
    must_not_skip = options.strict_ctest or "FIXTURES_SETUP" in launch.entry.properties
    if ours and (options.ctest_verdicts or (must_not_skip and ours.outcome is Outcome.SKIPPED)):
        passed = ctests.outcome is Outcome.PASSED
        verdict = replace(ctests, doubt=ours.reason or ours.doubt) if passed else ctests
    if verdict.doubt and options.strict_ctest:
        return Verdict(Outcome.FAILED, f"--strict-ctest: {verdict.doubt}")
    return verdict


def _error(reason: str) -> Verdict:
    return Verdict(Outcome.ERROR, reason)
