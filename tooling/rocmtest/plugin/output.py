"""The run's output folder, each test's folder in it, and the copy of the terminal."""

import fcntl
import hashlib
import os
import re
import tempfile
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from rocmtest.plugin.context import context_of, from_controller, is_worker, send_to_worker
from rocmtest.process import strip_colour
from rocmtest.reports.run_file import REPORT_FILES

FOLDER_NAME = "rocprof-sys-pytest-output"
_LONGEST_NAME = 120
_ROOT = pytest.StashKey[Path]()
_NAME = pytest.StashKey[str]()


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


def folder_name(item: pytest.Item) -> str:
    return item.stash[_NAME]


def claim(config: pytest.Config, default: Path | None = None) -> Path:
    """The output folder, made and locked for this run."""
    if config.option.output_dir:
        root: Path = config.invocation_params.dir / os.path.expanduser(config.option.output_dir)
    elif default:
        root = default
    elif (context := context_of(config)).subject.install_mode:
        root = Path(tempfile.gettempdir(), context.settings.user, FOLDER_NAME)
    else:
        root = context.subject.root / FOLDER_NAME
    if config.option.collectonly:
        return root
    root.mkdir(parents=True, exist_ok=True)
    lock = (root / ".lock").open("w")
    config.add_cleanup(lock.close)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        if config.option.output_dir:
            raise pytest.UsageError(f"another run is using {root}; name another folder") from None
        # Tests empty their folders first, which would wreck the run that is using them.
        return Path(tempfile.mkdtemp(prefix="concurrent-", dir=root))
    # If this run dies, an earlier one's reports must not be taken for its own.
    for name in REPORT_FILES:
        (root / name).unlink(missing_ok=True)
    return root


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rocmtest")
    group.addoption(
        "--output-dir",
        metavar="DIR",
        help=f"where tests write (default: {FOLDER_NAME} in the build folder, or in /tmp/$USER "
        "when testing a prefix)",
    )
    group.addoption(
        "--output-log",
        metavar="FILE",
        help="a copy of the terminal output, or `none` (default: @output_dir@/pytest-output.txt)",
    )


@pytest.hookimpl(wrapper=True)
def pytest_sessionstart(session: pytest.Session) -> Generator[None]:
    config = session.config
    root = output_root(config)
    if config.pluginmanager.has_plugin("tmpdir") and not config.option.basetemp:
        # xdist asks for pytest's temporary folder, which would stay behind in /tmp.
        vars(config)["_tmp_path_factory"]._given_basetemp = root / ".pytest-tmp"
    name = config.option.output_log or "@output_dir@/pytest-output.txt"
    wanted = name.lower() != "none" and not (is_worker(config) or config.option.collectonly)
    if wanted and config.pluginmanager.has_plugin("terminalreporter"):
        path = config.invocation_params.dir / name.replace("@output_dir@", str(root))
        try:
            _copy_terminal_to(path, config)
        except OSError as error:
            raise pytest.UsageError(f"cannot write --output-log: {error}") from error
    yield


def _copy_terminal_to(path: Path, config: pytest.Config) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    copy = path.open("wb", buffering=0)
    writer = config.get_terminal_writer()
    write = writer.write_raw

    def write_both(msg: str, *, flush: bool = False) -> None:
        write(msg, flush=flush)
        if copy.closed:
            return
        try:
            copy.write(strip_colour(msg).encode(errors="backslashreplace"))
        except OSError as error:
            copy.close()
            write(f"\nThe copy of this output in {path} stops here: {error}\n")

    vars(writer)["write_raw"] = write_both
    config.add_cleanup(copy.close)


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    send_to_worker(node, "output", output_root(node.config))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    names = [_plain_name(item) for item in items]
    uses = Counter(names)
    for item, name in zip(items, names, strict=True):
        if uses[name] > 1 or len(name) > _LONGEST_NAME:
            digest = hashlib.sha256(ascii((str(item.path), item.nodeid)).encode()).hexdigest()
            name = f"{name[:_LONGEST_NAME]}-{digest[:8]}"
        item.stash[_NAME] = name


def _plain_name(item: pytest.Item) -> str:
    owner = item.getparent(pytest.Class)
    return re.sub(r"[^A-Za-z0-9_-]", "_", f"{owner.name}__{item.name}" if owner else item.name)


def pytest_report_header(config: pytest.Config) -> str:
    return f"output: {output_root(config)}"
