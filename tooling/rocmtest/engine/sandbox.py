"""The one place that starts a test's program. It owns the folder, the variables and the timeout.

Under CTest, each of our tests imports this module, so it puts off heavy imports as `process` does.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence

from rocmtest import process
from rocmtest.engine.folders import TEMPORARY, emptied, is_left_over, remove
from rocmtest.process.conventions import TEMPORARY_VARIABLES, WINDOWS, is_path, merged, program_at
from rocmtest.process.environment import Environment
from rocmtest.process.own_variables import own_variables
from rocmtest.process.runner import Command, StrPath
from rocmtest.process.this_system import Stop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from rocmtest.engine.runtime import Runtime
    from rocmtest.model.resources import Allotment


class Sandbox:
    """The environment of one attempt at one test."""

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
        # A Python test may go on to change os.environ, and those changes are its own.
        self._at_start = own_variables() if environ is os.environ else environ
        self.timeout = timeout
        self.timeout_scale = timeout_scale
        #: The command that goes before every program.
        self.wrapper: Sequence[str] = ()
        #: These variables are set for every program, even one that inherits nothing.
        self.variables = dict(runtime.variables if runtime else {})
        #: The user's own variables override all others. They can choose only among the leased GPUs.
        self.overrides: Mapping[str, str] = {}
        #: The labels of the GPUs that `variables` make visible, in their order.
        self.gpu_labels: Sequence[str] = ()
        #: The CTest resources of the test's lease.
        self.allotted: Sequence[Allotment] | None = None
        self.finished: list[process.Finished] = []
        #: What was linked into the folder while its programs ran.
        self.links: Sequence[str] = ()
        self.has_folder = False
        #: Whether it was asked to run a program, even one that could not start.
        self.was_used = False
        #: This is called with the processes of a program that has timed out, and returns their
        #: stacks.
        self.at_timeout: Callable[[Sandbox, Sequence[int]], str] | None = None
        #: If this is set, it runs each command interactively, given its folder and its variables.
        self.attended: Callable[[Sequence[str], str, Mapping[str, str]], int] | None = None
        #: This is called with True when a program starts, and with False when it ends.
        self.on_program: Callable[[bool], None] = lambda is_running: None
        self._place, self._stop, self._runtime = place, stop, runtime

    @property
    def path(self) -> str:
        """Returns the working folder, which is emptied on first use."""
        if not self.has_folder:
            self._place, self.has_folder = emptied(self._place), True
        return self._place

    @property
    def folder(self) -> Path:
        from pathlib import Path

        return Path(self.path)

    @property
    def next_log(self) -> str:
        """Returns the file to which the next program's output will go."""
        return self._log_of(len(self.finished) + 1)

    def _log_of(self, number: int) -> str:
        return f"{self.path}{os.sep}output{f'-{number}' if number > 1 else ''}.log"

    @property
    def is_stopped(self) -> bool:
        """Says whether another thread has told the programs to stop."""
        return bool(self._stop and self._stop.is_set)

    @property
    def started_nothing(self) -> bool:
        """Says whether it was asked to run programs, and none of them could start."""
        return self.was_used and all(finished.never_started for finished in self.finished)

    @property
    def hid_its_gpus(self) -> bool:
        """Says whether the test's own variables hid the leased GPUs from every program that ran."""
        from rocmtest.engine.confinement import hides_all

        ran = self.finished
        return bool(ran) and all(hides_all(each.env or {}, self.variables) for each in ran)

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
        """Runs a program. `env` is added to `environ`, or replaces it if `inherit` is false.

        With `like_ctest`, the program shares its TMPDIR with other tests, and writes to a pipe.
        `linger` and `last_progress` are as for `process.run`.
        """
        self.was_used = True
        cwd, limit = os.fspath(cwd or self.path), timeout or self.timeout
        private = {"PWD": cwd}
        if not like_ctest:
            private |= dict.fromkeys(TEMPORARY_VARIABLES, f"{self.path}{os.sep}{TEMPORARY}")
        program = os.fspath(command[0])
        env = self._environment(self.environ if inherit else {}, private, env or {})
        # Not every wrapper fails for this, and a test that is expected to fail would pass.
        if self.wrapper and is_path(program) and not _is_there(os.path.join(cwd, program)):
            raise process.CannotStart(f"cannot start {program}: there is no such file")
        words = [os.fspath(word) for word in (*self.wrapper, *command)]
        # A silent program that runs elsewhere needs no folder, so none is made before it prints.
        log = process.Log(functools.partial(self._log_of, len(self.finished) + 1))
        # An earlier run's output must not pass for this one's, even if this run is killed.
        if was_left_over := not self.has_folder and is_left_over(self._place):
            self._place, self.has_folder = emptied(self._place), True
        if self.variables:
            words = self._keep_on_lease(words, cwd, env)
        at_timeout = self.at_timeout
        if self.attended:
            texts = tuple(words)
            status = self.attended(texts, cwd, env)
            finished = process.Finished(texts, status, 0.0, None, False, log, cwd, env)
        else:
            self.on_program(True)
            try:
                finished = process.run(
                    words,
                    log=log,
                    timeout=limit and limit * self.timeout_scale,
                    cwd=cwd,
                    env=env,
                    stop=self._stop,
                    piped=like_ctest,
                    linger=linger,
                    last_progress=last_progress,
                    at_timeout=(lambda family: at_timeout(self, family)) if at_timeout else None,
                )
            finally:
                self.on_program(False)
        if was_left_over and log.is_unmade and os.listdir(self._place) == [TEMPORARY]:
            self.discard()
            self.has_folder = False
        finished.program = program
        self.finished.append(finished)
        return finished

    def _environment(
        self, inherited: Mapping[str, str], private: Mapping[str, str], own: Mapping[str, str]
    ) -> Environment:
        env = merged(inherited, private, self.variables, own, self.overrides)
        if self._runtime:
            env.update(self._runtime.search_lists(env))
        env.inherited = self._at_start
        # For a Python test, these were put into os.environ before it started.
        if given := self._at_start.keys() & {*self.variables, *self.overrides}:
            env.inherited = {k: v for k, v in self._at_start.items() if k not in given}
        return env

    def _keep_on_lease(self, words: list[str], cwd: str, env: Environment) -> list[str]:
        from rocmtest.engine import confinement

        confinement.confine(env, self.variables)
        if of_devices := [each.want for each in self.allotted or () if each.is_device]:
            confinement.fit_resource_ids(
                env, self.variables, self.gpu_labels, of_devices, words, cwd
            )
        return confinement.confined_words(words, self.variables)

    def aside(self, name: str, timeout: float | None, *, with_runtime: bool = True) -> Sandbox:
        """Returns a sandbox for a helper that is not part of the test, such as a probe."""
        scale = max(self.timeout_scale, 1.0)  # A scale below 1 must not make a probe time out.
        place, stop = f"{self.path}{os.sep}{name}", self._stop
        runtime = self._runtime if with_runtime else None
        aside = Sandbox(
            place, self.environ, timeout=timeout, timeout_scale=scale, stop=stop, runtime=runtime
        )
        aside.on_program = self.on_program
        return aside

    def twin(self, name: str) -> Sandbox:
        """Returns a sandbox that runs the test's program again in an empty folder, unreported."""
        twin = self.aside(name, self.timeout)
        twin.timeout_scale, twin.wrapper = self.timeout_scale, self.wrapper
        twin.variables, twin.overrides = self.variables, self.overrides
        twin.gpu_labels, twin.allotted = self.gpu_labels, self.allotted
        return twin

    @contextlib.contextmanager
    def linked(self, paths: Sequence[str]) -> Iterator[None]:
        """Links the paths into the folder for a while.

        If they stayed, archives would get the build.
        """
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
        """Returns each command with the test's own variables, and what it printed."""
        from rocmtest.process.replay import transcript

        return transcript(self.finished, ambient)

    def write_repeat_script(self, ambient: Mapping[str, str]) -> Path:
        from rocmtest.files import write_if_changed
        from rocmtest.process.replay import SCRIPT_NAME, replay_script

        script = replay_script(self.finished, ambient, self.links, self.path)
        write_if_changed(self.folder / SCRIPT_NAME, script, executable=True)
        return self.folder / SCRIPT_NAME

    def save_text(self, title: str, text: str) -> Path | None:
        """Writes a new log, even if one has that title. Returns None if it cannot."""
        import re

        stem = re.sub(r"\W+", "-", title.lower())
        try:
            number = len(list(self.folder.glob(f"{stem}*.log")))
            path = self.folder / f"{stem}{f'-{number + 1}' if number else ''}.log"
            path.write_text(text, "utf-8", "backslashreplace")
        except OSError:
            return None
        return path

    def discard(self) -> None:
        if self.has_folder:
            remove(self._place)


def _is_there(program: str) -> bool:
    return os.path.exists(program) or bool(program_at(program))


@contextlib.contextmanager
def scratch_sandbox(
    environ: Mapping[str, str],
    *,
    timeout: float | None,
    timeout_scale: float = 1.0,
    runtime: Runtime | None = None,
) -> Iterator[Sandbox]:
    """Makes a sandbox with a temporary folder, for a listing or for a test that CTest runs."""
    named = next(filter(None, map(environ.get, TEMPORARY_VARIABLES)), "." if WINDOWS else "/tmp")
    place = f"{os.path.abspath(named)}{os.sep}rocmtest-{os.urandom(8).hex()}"
    os.mkdir(place, 0o700)
    try:
        os.mkdir(f"{place}/{TEMPORARY}")
        scale = timeout_scale
        sandbox = Sandbox(place, environ, timeout=timeout, timeout_scale=scale, runtime=runtime)
        sandbox.has_folder = True
        yield sandbox
    finally:
        remove(place)
