"""The one place that starts a test's program. It owns the folder, the variables and the timeout.

CTest imports this for every test of ours, so like `process` it leaves heavy imports for later.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence

from rocmtest import process
from rocmtest.process.runner import Command, StrPath
from rocmtest.process.waiting import Stop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from rocmtest.engine.runtime import Runtime

#: Its TMPDIR, and the sign that a folder is one of ours.
_TEMPORARY = ".test-tmp"


class Sandbox:
    """One attempt at one test."""

    def __init__(
        self,
        place: str,
        environ: Mapping[str, str],
        *,
        timeout: float | None,
        timeout_scale: float = 1.0,
        stop: Stop | None = None,
        runtime: Runtime | None = None,
    ) -> None:
        """Nothing is made at `place` until it is needed."""
        self.environ = environ
        self.timeout = timeout
        self.timeout_scale = timeout_scale
        #: The command that goes before every program.
        self.wrapper: Sequence[str] = ()
        #: Set for every program, even one that inherits nothing.
        self.variables = dict(runtime.variables if runtime else {})
        #: The user's own, which go on top of all others.
        self.overrides: Mapping[str, str] = {}
        #: How many GPUs `variables` let it see.
        self.gpu_count = 0
        self.finished: list[process.Finished] = []
        #: What was linked into the folder while its programs ran.
        self.links: Sequence[str] = ()
        self.has_folder = False
        #: Whether it was asked to run a program, even one that could not start.
        self.was_used = False
        self._place, self._stop, self._runtime = place, stop, runtime

    @property
    def path(self) -> str:
        """The working folder, emptied on first use."""
        if not self.has_folder:
            self._place, self.has_folder = _emptied(self._place), True
        return self._place

    @property
    def folder(self) -> Path:
        from pathlib import Path

        return Path(self.path)

    @property
    def started_nothing(self) -> bool:
        """Although it was asked to."""
        return self.was_used and all(finished.never_started for finished in self.finished)

    def run(
        self,
        command: Command,
        *,
        env: Mapping[str, str] | None = None,
        inherit: bool = True,
        timeout: float | None = None,
        cwd: StrPath | None = None,
        like_ctest: bool = False,
        linger: bool = False,
        last_progress: Callable[[], float] | None = None,
    ) -> process.Finished:
        """`env` goes on top of `environ`, or without `inherit` replaces it.

        With `like_ctest` it has the TMPDIR that other tests have, and writes to a pipe. `linger`
        and `last_progress` are as for `process.run`.
        """
        self.was_used = True
        number = f"-{len(self.finished) + 1}" if self.finished else ""
        cwd, limit = os.fspath(cwd or self.path), timeout or self.timeout
        private = {"PWD": cwd}
        if not like_ctest:
            private["TMPDIR"] = f"{self.path}/{_TEMPORARY}"
        runtime, program = self._runtime, os.fspath(command[0])
        env = {
            **(self.environ if inherit else {}),
            **private,
            **self.variables,
            **(env or {}),
            **self.overrides,
        }
        # Not every wrapper fails for this, and a test that is expected to fail would pass.
        if self.wrapper and "/" in program and not os.path.exists(os.path.join(cwd, program)):
            raise process.CannotStart(f"cannot start {program}: there is no such file")
        finished = process.run(
            [*self.wrapper, *command],
            log=f"{self.path}/output{number}.log",
            timeout=limit and limit * self.timeout_scale,
            cwd=cwd,
            env=env | runtime.search_lists(env) if runtime else env,
            stop=self._stop,
            piped=like_ctest,
            linger=linger,
            last_progress=last_progress,
        )
        finished.program = program
        self.finished.append(finished)
        return finished

    def aside(self, name: str, timeout: float | None) -> Sandbox:
        """For a program that serves the test without being part of it, such as a probe."""
        scale = max(self.timeout_scale, 1.0)  # a test's haste must not make a probe time out
        place, stop, runtime = f"{self.path}/{name}", self._stop, self._runtime
        return Sandbox(
            place, self.environ, timeout=timeout, timeout_scale=scale, stop=stop, runtime=runtime
        )

    def twin(self, name: str) -> Sandbox:
        """For running the test's own program again, in an empty folder and off the record."""
        twin = self.aside(name, self.timeout)
        twin.timeout_scale, twin.wrapper = self.timeout_scale, self.wrapper
        twin.variables, twin.overrides = self.variables, self.overrides
        twin.gpu_count = self.gpu_count
        return twin

    @contextlib.contextmanager
    def linked(self, paths: Sequence[str]) -> Iterator[None]:
        """The links go afterwards, or archiving the output would take the whole build along."""
        self.links = paths
        links = [f"{self.path}/{os.path.basename(path)}" for path in paths]
        for link, path in zip(links, paths, strict=True):
            os.symlink(path, link)
        try:
            yield
        finally:
            for link in filter(os.path.islink, links):
                os.unlink(link)

    def transcript(self, ambient: Mapping[str, str]) -> str:
        """Each command, with the variables that differ from `ambient`, and what it printed."""
        from rocmtest.process.replay import transcript

        return transcript(self.finished, ambient)

    def write_repeat_script(self, ambient: Mapping[str, str]) -> Path:
        from rocmtest.files import write_if_changed
        from rocmtest.process.replay import replay_script

        script = replay_script(self.finished, ambient, self.links, self.path)
        write_if_changed(self.folder / "repeat.sh", script, executable=True)
        return self.folder / "repeat.sh"

    def discard(self) -> None:
        if self.has_folder:
            _remove(self._place)


@contextlib.contextmanager
def scratch_sandbox(
    environ: Mapping[str, str],
    *,
    timeout: float | None,
    timeout_scale: float = 1.0,
    runtime: Runtime | None = None,
) -> Iterator[Sandbox]:
    """One whose folder is temporary: for a listing, or for a test that CTest runs."""
    place = f"{os.path.abspath(environ.get('TMPDIR') or '/tmp')}/rocmtest-{os.urandom(8).hex()}"
    os.mkdir(place, 0o700)
    try:
        os.mkdir(f"{place}/{_TEMPORARY}")
        yield Sandbox(place, environ, timeout=timeout, timeout_scale=timeout_scale, runtime=runtime)
    finally:
        _remove(place)


def _emptied(place: str) -> str:
    """What has the same name but no temporary folder of ours in it is the user's, and stays."""
    temporary = f"{place}/{_TEMPORARY}"
    try:
        os.mkdir(place)
    except FileExistsError:
        entries = _entries(place)
        if not ((own := entries.pop(_TEMPORARY, None)) and own.is_dir()):
            return _emptied(f"{place}+")
        # Emptied in place: removing a folder costs as much as starting a short program.
        for entry in entries.values():
            _remove(entry.path)
        if not own.is_symlink():
            _empty(temporary)
            return place
        os.unlink(temporary)
    os.mkdir(temporary)
    return place


def _entries(folder: str) -> dict[str, os.DirEntry[str]]:
    try:
        return {entry.name: entry for entry in os.scandir(folder)}
    except (NotADirectoryError, FileNotFoundError):  # a file, or a link to nowhere
        return {}


def _empty(folder: str) -> None:
    for name in os.listdir(folder):
        _remove(f"{folder}/{name}")


def _remove(path: str) -> None:
    """As shutil.rmtree, whose import takes a tenth of the time that CTest allows us."""
    try:
        os.unlink(path)
    except IsADirectoryError:
        os.chmod(path, 0o700)  # a test may leave a folder that it made read-only
        _empty(path)
        os.rmdir(path)
    except FileNotFoundError:
        pass
