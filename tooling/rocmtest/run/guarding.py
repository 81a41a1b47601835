"""Makes sure that a run which dies or is refused does not leave misleading reports.

The warden is a separate process that outlives the run, and writes its reports if it dies.
`process.guard` is the warden's side of this.
"""

import argparse
import contextlib
import functools
import os
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NoReturn

from rocmtest.errors import RocmtestError
from rocmtest.process import guard
from rocmtest.process.warden import Salvage

if TYPE_CHECKING:
    from rocmtest.run.options import Options

#: With one of these a command runs no test, so the last run's reports are still current.
_ONLY_LOOKING = (
    "--collect-only --collectonly --co --help -h --pytest-help --version --markers --fixtures "
    "--funcargs --fixtures-per-test --setup-plan --setup-only --cache-show --show-config-only "
    "--debug-program --debug"
)
_REFUSED = 4
#: This variable marks a command that was restarted so that our plugin loads first.
_RESTARTED = "ROCMTEST_RESTARTED"
_PLACES = ("ROCPROFSYS_BUILD_DIR", "ROCPROFSYS_INSTALL_DIR", "ROCPROFSYS_SOURCE_DIR", "USER")


class Watch:
    """Watches over one command. Only the outermost run in a process talks to the warden."""

    #: A test may start another run in its own process.
    _open: ClassVar[list["Watch"]] = []

    def __init__(self) -> None:
        self.is_outermost = not self._open
        self._open.append(self)
        self._remove_old_reports: functools.partial[None] | None = None
        self._has_replaced_reports = self._owes_reports = False

    def close(self) -> None:
        self._open.remove(self)

    def is_too_late(self, arguments: Sequence[object], *, is_first: bool, has_gpus: bool) -> bool:
        """Starts a warden for plain `pytest`. Returns True if pytest must restart to get one.

        pytest must also restart if the conftest.py that loaded us may already have opened a GPU.
        """
        program = sys.argv[0].removesuffix(f"{os.sep}__main__.py")
        is_pytest = os.path.basename(program).removesuffix(".exe") in ("pytest", "py.test")
        # A program of the user's that calls `pytest.main` must not be forked.
        if not (self.is_outermost and is_pytest and list(arguments) == sys.argv[1:]):
            return False
        was_restarted = os.environ.pop(_RESTARTED, None)
        may_restart = not (is_first or was_restarted or guard.is_started())
        return (may_restart and has_gpus) or (not guard.start(is_first=is_first) and may_restart)

    def start_again_with(self, variables: Mapping[str, str], here: Path) -> None:
        """Restarts the command with these variables. Returns only if the process is not ours."""
        if self.is_outermost and guard.is_started():
            self.old_reports_are_gone()  # The new command deals with them.
            guard.hand_over()
            os.chdir(here)
            guard.start_again([sys.executable, *sys.orig_argv[1:]], {**os.environ, **variables})

    def expect(self, arguments: Sequence[str], here: Path, pyz: str) -> None:
        """Arranges that the last run's reports are removed if this run fails to begin."""
        if not self._has_replaced_reports:
            self._remove_old_reports = functools.partial(_remove_those_of, arguments, here, pyz)
            if self.is_outermost:
                guard.on_early_death(self._remove_old_reports)

    def old_reports_are_gone(self) -> None:
        self._remove_old_reports, self._has_replaced_reports = None, True
        if self.is_outermost:
            guard.on_early_death(None)

    def on_death(self, salvage: Salvage) -> None:
        self._owes_reports = True
        if self.is_outermost:
            guard.on_death(salvage)

    def on_tick(self, look: Callable[[], None]) -> None:
        if self.is_outermost:
            guard.on_tick(look)

    def allow_slow_stop(self) -> None:
        if self.is_outermost:
            guard.allow_slow_stop()

    def reports_are_written(self, status: int) -> None:
        self._owes_reports = False
        self.end(status)

    def end(self, status: int) -> None:
        """Ends the watch.

        If the reports were not written, the warden writes them as for a crash.
        """
        if status and self._remove_old_reports:
            self._remove_old_reports()
            self.old_reports_are_gone()
        if self.is_outermost and (status == _REFUSED or not self._owes_reports):
            guard.end_with(status)


def start_pytest_again(arguments: Sequence[object], here: Path) -> NoReturn:
    """Restarts pytest with our plugin loaded first.

    A conftest.py has loaded us too late to start a warden. Without a warden, a test that calls
    `exit(0)` would make the run pass.
    """
    os.chdir(here)
    python = sys.orig_argv[1 : len(sys.orig_argv) - len(arguments)]
    command = [sys.executable, *python, "-p", "rocmtest.plugin", *map(str, arguments)]
    guard.start_again(command, {**os.environ, _RESTARTED: "1"})


def _remove_those_of(arguments: Sequence[str], here: Path, pyz: str) -> None:
    """Removes the old reports at the places that these arguments name.

    Any argument may be the wrong one that stopped the run, so they are read leniently.
    """
    # The watch begins before these slower imports, so that it covers a signal during them.
    from rocmtest.engine.locks import lock_folder
    from rocmtest.reports.old_reports import our_files, remove_junit, remove_reports_in
    from rocmtest.run.options import Options
    from rocmtest.run.output import output_folder

    parser = argparse.ArgumentParser(
        add_help=False, allow_abbrev=False, exit_on_error=False, fromfile_prefix_chars="@"
    )
    for flag in ("--output-dir", "--build-dir", "--ctest", "--slurm", "--compare-with"):
        parser.add_argument(flag, nargs="?")
    parser.add_argument("--junit-xml", "--junitxml", nargs="?", dest="xmlpath")
    parser.add_argument("--rerun-from", nargs="?", action="append", default=[], const="")
    parser.add_argument("--therock", action="store_true")
    parser.add_argument(*_ONLY_LOOKING.split(), action="store_true", dest="debug_program")
    with contextlib.suppress(RocmtestError, OSError, ValueError, argparse.ArgumentError):
        words = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *arguments]
        options, others = parser.parse_known_args(list(filter(_can_be_read, words)), Options())
        options.here, options.pyz, options.sources = here, pyz, others
        if options.debug_program:
            return
        if options.junit:
            remove_junit(options.junit.path)
        folder = output_folder(options, lambda: _default_folder(options))
        if our_files(folder) and (lock := lock_folder(folder)):
            with lock:
                # A mistyped baseline may have meant this folder, which the next try will need.
                is_needed = bool(options.compare_with or options.rerun_from)
                remove_reports_in(folder, keep_results=is_needed)


def _can_be_read(word: str) -> bool:
    """Returns False for a missing @file, at which argparse would end the process."""
    return not word.startswith("@") or (os.path.isfile(word[1:]) and os.access(word[1:], os.R_OK))


def _default_folder(options: "Options") -> Path:
    from rocmtest.config.settings import Settings
    from rocmtest.run.subject import find_subject

    settings = Settings.read({name: os.environ.get(name, "") for name in _PLACES})
    options.needs_tree = False
    options.only_ctest_trees = bool(options.ctest or options.therock) and not options.build_dir
    return find_subject(options, settings).output_folder(settings)
