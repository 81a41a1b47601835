"""Keeps a run truthful when it dies or is refused. `process.guard` has the warden's side."""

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
#: It is set for a command that was started again so that our plugin loads first.
_RESTARTED = "ROCMTEST_RESTARTED"
_PLACES = ("ROCPROFSYS_BUILD_DIR", "ROCPROFSYS_INSTALL_DIR", "ROCPROFSYS_SOURCE_DIR", "USER")


class Watch:
    """It is over one command. Only the outermost run of a process speaks to the warden."""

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
        """Gives plain `pytest` a warden. Returns True if it must start again to get one.

        It must also do so if a conftest.py that has loaded us may have opened a GPU.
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
        """It returns only if this process is not ours to replace."""
        if self.is_outermost and guard.is_started():
            self.old_reports_are_gone()  # The new command sees to them.
            guard.hand_over()
            os.chdir(here)
            guard.start_again([sys.executable, *sys.orig_argv[1:]], {**os.environ, **variables})

    def expect(self, arguments: Sequence[str], here: Path, pyz: str) -> None:
        """From now on, no earlier reports of these arguments outlive a failure to begin."""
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
        """If the reports are still owed, the warden takes the run for dead and writes them."""
        if status and self._remove_old_reports:
            self._remove_old_reports()
            self.old_reports_are_gone()
        if self.is_outermost and (status == _REFUSED or not self._owes_reports):
            guard.end_with(status)


def start_pytest_again(arguments: Sequence[object], here: Path) -> NoReturn:
    """A conftest.py has loaded us too late for a warden, without which `exit(0)` would pass."""
    os.chdir(here)
    python = sys.orig_argv[1 : len(sys.orig_argv) - len(arguments)]
    command = [sys.executable, *python, "-p", "rocmtest.plugin", *map(str, arguments)]
    guard.start_again(command, {**os.environ, _RESTARTED: "1"})


def _remove_those_of(arguments: Sequence[str], here: Path, pyz: str) -> None:
    """Any of the arguments may be the one that was wrong, so they are read leniently."""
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
    """argparse would end the process at an @file that is not there."""
    return not word.startswith("@") or (os.path.isfile(word[1:]) and os.access(word[1:], os.R_OK))


def _default_folder(options: "Options") -> Path:
    from rocmtest.config.settings import Settings
    from rocmtest.run.subject import find_subject

    settings = Settings.read({name: os.environ.get(name, "") for name in _PLACES})
    options.needs_tree = False
    options.only_ctest_trees = bool(options.ctest or options.therock) and not options.build_dir
    return find_subject(options, settings).output_folder(settings)
