"""The run's output folder, each test's folder in it, and the copy of the terminal."""

import contextlib
import hashlib
import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path

import pytest

from rocmtest.distribute.old_reports import remove_reports_in
from rocmtest.engine.locks import lock_folder
from rocmtest.files import typed_path
from rocmtest.plugin import guarding, internals
from rocmtest.plugin.choosing.rerun_from import sources_of
from rocmtest.plugin.context import context_of, from_controller
from rocmtest.plugin.internals import is_worker
from rocmtest.process import strip_colour
from rocmtest.process.conventions import WINDOWS

_LONGEST_NAME = 120
#: Windows starts no program in a longer path than 258, and most cannot open a longer one either.
#: This leaves room for a digest, a rerun's number and a test's own files.
_LONGEST_ON_WINDOWS, _SHORTEST_NAME = 200, 8
_DEVICE_OF_WINDOWS = re.compile(r"con|prn|aux|nul|com\d|lpt\d")
_ROOT = pytest.StashKey[Path]()
FOLDER = pytest.StashKey[str]()
#: The name of a test's folder, where other tests must be able to find it.
FOLDER_NAME = pytest.StashKey[str]()


def output_root(config: pytest.Config) -> Path:
    if _ROOT not in config.stash:
        try:
            root = from_controller(config, "output") if is_worker(config) else claim(config)
        except OSError as error:
            raise pytest.UsageError(
                f"cannot use the output folder ({error}); name another with --output-dir"
            ) from error
        config.stash[_ROOT] = root
    return config.stash[_ROOT]


def folder_of(item: pytest.Item) -> str:
    return item.stash[FOLDER]


def claim(config: pytest.Config, default: Path | None = None) -> Path:
    """The output folder, made and locked for this run."""
    if config.option.output_dir:
        root = typed_path(config.invocation_params.dir, config.option.output_dir)
    elif default:
        root = default
    else:
        root = context_of(config).subject.output_folder(context_of(config).settings)
    if config.option.collectonly:
        return root
    if config.option.rocmtest_debug_program:  # the reports of the failure are still wanted
        root /= "debugging"
    elif root.resolve() in {(p if p.is_dir() else p.parent).resolve() for p in sources_of(config)}:
        root /= "rerun"
    if WINDOWS and len(str(root)) > (most := _LONGEST_ON_WINDOWS - _SHORTEST_NAME):
        raise pytest.UsageError(
            f"{root} is too long for Windows to run tests in; "
            f"give --output-dir one of at most {most} characters"
        )
    root.mkdir(parents=True, exist_ok=True)
    if not (lock := lock_folder(root)):
        if config.option.output_dir:
            raise pytest.UsageError(f"another run is using {root}; name another folder")
        # Tests empty their folders first, which would wreck the run that is using them.
        guarding.note_old_reports_gone(config)
        return Path(tempfile.mkdtemp(prefix="concurrent-", dir=root))
    config.add_cleanup(lock.close)
    # If this run dies, an earlier one's reports must not be taken for its own.
    remove_reports_in(root)
    guarding.note_old_reports_gone(config)
    return root


def open_output(config: pytest.Config) -> None:
    root = output_root(config)
    if config.pluginmanager.has_plugin("tmpdir") and not config.option.basetemp:
        # xdist asks for pytest's temporary folder, which would stay behind in /tmp.
        internals.put_temporary_folders_in(config, root / ".pytest-tmp")
    name = config.option.output_log or "@output_dir@/pytest-output.txt"
    wanted = name.lower() != "none" and not (is_worker(config) or config.option.collectonly)
    if wanted and config.pluginmanager.has_plugin("terminalreporter"):
        path = typed_path(config.invocation_params.dir, name.replace("@output_dir@", str(root)))
        try:
            _copy_terminal_to(path, config)
        except OSError as error:
            raise pytest.UsageError(f"cannot write --output-log: {error}") from error


def _copy_terminal_to(path: Path, config: pytest.Config) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    copy = path.open("wb")

    def close() -> None:
        with contextlib.suppress(OSError):  # what it could not write has been reported
            copy.close()

    def copying(write: Callable[..., None]) -> Callable[..., None]:
        def write_both(msg: str, *, flush: bool = False) -> None:
            write(msg, flush=flush)
            if copy.closed:
                return
            try:
                copy.write(strip_colour(msg).encode(errors="backslashreplace"))
                if len(msg) > 1 or msg == "\n":  # a test's one letter can wait
                    copy.flush()
            except OSError as error:
                close()
                write(f"\nThe copy of this output in {path} stops here: {error}\n")

        return write_both

    internals.wrap_terminal_writes(config, copying)
    config.add_cleanup(close)


def name_folders(items: Collection[pytest.Item]) -> None:
    if not items:
        return
    names, root = list(map(_plain_name, items)), str(output_root(next(iter(items)).config))
    keys = [name.lower() for name in names] if WINDOWS else names
    uses = Counter(keys)
    longest = min(_LONGEST_NAME, _LONGEST_ON_WINDOWS - len(root)) if WINDOWS else _LONGEST_NAME
    for item, name, key in zip(items, names, keys, strict=True):
        is_device = WINDOWS and _DEVICE_OF_WINDOWS.fullmatch(key)
        if uses[key] > 1 or is_device or not 0 < len(name) <= longest:
            digest = hashlib.sha256(ascii((str(item.path), item.nodeid)).encode()).hexdigest()
            name = f"{name[:longest]}-{digest[:8]}"
        item.stash[FOLDER] = f"{root}{os.sep}{name}"


def _plain_name(item: pytest.Item) -> str:
    if FOLDER_NAME in item.stash:
        return item.stash[FOLDER_NAME]
    owner = item.getparent(pytest.Class)
    return re.sub(r"[^A-Za-z0-9_-]", "_", f"{owner.name}__{item.name}" if owner else item.name)
