"""The run's output folder, each test's folder in it, and the copy of the console."""

import contextlib
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from rocmtest.engine.locks import LOCK_FILE, lock_folder
from rocmtest.errors import SettingError
from rocmtest.process import strip_colour
from rocmtest.process.conventions import WINDOWS
from rocmtest.reports.old_reports import foreign_files, remove_junit, remove_reports_in
from rocmtest.run.options import Options
from rocmtest.run.tests import Test
from rocmtest.workspace.tree import OUTPUT_FOLDER

_LOG = "pytest-output.txt"
_LONGEST_NAME = 120
#: Windows starts no program in a longer path than 258, and most cannot open a longer one either.
#: This leaves room for a digest, a rerun's number and a test's own files.
_LONGEST_ON_WINDOWS, _SHORTEST_NAME = 200, 8
_DEVICE_OF_WINDOWS = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def output_folder(options: Options, default: Callable[[], Path]) -> Path:
    if options.output_dir or options.slurm:
        # The usual default may be under /tmp, which Slurm's nodes do not share.
        root = options.path(options.output_dir or OUTPUT_FOLDER)
    else:
        root = options.default_output or default()
    if options.debug_program:  # The reports of the failure are still wanted.
        return root / "debugging"
    is_input = any(_is_in(options, root, named) for named in options.rerun_from)
    return root / "rerun" if is_input else root


def _has_baseline(options: Options, folder: Path) -> bool:
    """Says whether --compare-with names this folder."""
    return bool(options.compare_with) and _is_in(options, folder, options.compare_with)


def _is_in(options: Options, folder: Path, named: str | Path) -> bool:
    path = options.path(named)
    return folder.resolve() == (path.parent if path.is_file() else path).resolve()


def claim(options: Options, root: Path, resources: ExitStack) -> Path:
    """Makes and locks the output folder, and removes the earlier run's reports."""
    if WINDOWS and len(str(root)) > (most := _LONGEST_ON_WINDOWS - _SHORTEST_NAME):
        raise SettingError(
            f"{root} is too long for Windows to run tests in; "
            f"give --output-dir one of at most {most} characters"
        )
    try:
        _refuse_to_replace_files(options, root)
        if options.junit:
            remove_junit(options.junit.path)
        root.mkdir(parents=True, exist_ok=True)
        if not (lock := lock_folder(root)):
            if options.output_dir:
                raise SettingError(f"another run is using {root}; name another folder")
            # Tests empty their folders first, which would wreck the run that is using them.
            return Path(tempfile.mkdtemp(prefix="concurrent-", dir=root))
        resources.enter_context(lock)
        remove_reports_in(root, keep_results=_has_baseline(options, root))
    except OSError as error:
        raise SettingError(
            f"cannot use the output folder ({error}); name another with --output-dir"
        ) from error
    return root


def _refuse_to_replace_files(options: Options, root: Path) -> None:
    asked_for = options.junit and options.junit.path.resolve()
    files = [path for path in foreign_files(root) if path.resolve() != asked_for]
    if not (options.output_log or (root / LOCK_FILE).exists()):
        files += [log for log in [root / _LOG] if log.is_file() and log.stat().st_size]
    if files:
        raise SettingError(
            f"this run would replace {files[0]}, which rocmtest did not write; "
            "move it, or name another folder with --output-dir"
        )


class Folders:
    """Names each test's folder after the test, and adds a digest if that name will not do."""

    def __init__(self, root: Path, tests: Iterable[Test], suffix: str = "") -> None:
        self._root, self._suffix = str(root), suffix
        self._uses = Counter(_key(test.folder) for test in tests)
        room = _LONGEST_ON_WINDOWS - len(self._root)
        self._longest = min(_LONGEST_NAME, room) if WINDOWS else _LONGEST_NAME

    def __call__(self, test: Test) -> str:
        key = _key(name := test.folder)
        is_device = WINDOWS and _DEVICE_OF_WINDOWS.fullmatch(key)
        if self._uses[key] > 1 or is_device or not 0 < len(name) <= self._longest:
            import hashlib

            digest = hashlib.sha256(ascii((str(test.path), test.id)).encode()).hexdigest()
            name = f"{name[: self._longest]}-{digest[:8]}"
        return f"{self._root}{os.sep}{name}{self._suffix}"


def _key(name: str) -> str:
    return name.lower() if WINDOWS else name


class ConsoleCopy:
    """The copy of the console that --output-log names. It does nothing if none is wanted."""

    def __init__(self, options: Options, root: Path, resources: ExitStack) -> None:
        name, self._file = options.output_log or f"@output_dir@/{_LOG}", None
        if name.lower() == "none" or not options.runs_tests:
            return
        self._path = options.path(name.replace("@output_dir@", str(root)))
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("wb")
        except OSError as error:
            raise SettingError(f"cannot write --output-log: {error}") from error
        resources.callback(self._close)

    def write(self, text: str) -> str:
        """Appends the text. If that fails, it returns a message for the console."""
        try:
            if self._file:
                self._file.write(strip_colour(text).encode(errors="backslashreplace"))
                # pytest's single letter for a test need not be flushed.
                if len(text) > 1 or text == "\n":
                    self._file.flush()
        except OSError as error:
            self._close()
            return f"\nThe copy of this output in {self._path} stops here: {error}\n"
        return ""

    def _close(self) -> None:
        file, self._file = self._file, None
        with contextlib.suppress(OSError):  # A failure to write has been reported already.
            if file:
                file.close()
