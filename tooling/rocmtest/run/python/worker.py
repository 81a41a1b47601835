"""Controls one worker's process from the run's side. Each method waits for the worker's answer."""

import contextlib
import os
import queue
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

from rocmtest.engine.confinement import DEVICE_VARIABLES
from rocmtest.engine.sandbox import scratch_sandbox
from rocmtest.errors import SchedulingError
from rocmtest.process.log import EXCERPT_SIZE
from rocmtest.process.resident import Resident
from rocmtest.run.context import Context
from rocmtest.run.python.birth import DEFAULT_SECONDS, limit_of
from rocmtest.run.python.death import Death, signal_in
from rocmtest.run.python.link import Ended, InMainThread, InProgram, Launcher, Limit, Ran, Ready
from rocmtest.run.tests import Order, Test

_POLL_SECONDS = 0.1
#: An interrupted worker has this long to tear its fixtures down, and any worker to exit after its
#: session.
_EXIT_SECONDS = 10.0
_STACKS_SECONDS = 3.0
_MOST_OUTPUT = 16 * EXCERPT_SIZE


class Stopped(Exception):
    """The run is ending, because the user or a test has asked for that."""

    def __init__(self, stop_the_run: Callable[[], None] | None = None) -> None:
        #: This is set if the run does not know yet. Calling it stops the run.
        self.stop_the_run = stop_the_run


class Worker:
    def __init__(self, context: Context, launcher: Launcher, variables: Mapping[str, str]) -> None:
        self._context, self._launcher, self._born = context, launcher, time.monotonic()
        self._captures: list[IO[bytes]] = []
        self._has_ended = self._is_stopping = self.is_gone = False
        #: Once this is set, whoever waits for the worker gets `Stopped`.
        self.stop = threading.Event()
        #: How long it took to be ready.
        self.start_seconds = 0.0
        #: The seconds that the latest test used, as a share of its limit.
        self.timeout_share = 0.0
        descriptor, name = tempfile.mkstemp(".stacks", ".worker-", context.output)
        os.close(descriptor)
        # This process may have hidden the GPUs from itself.
        env = {name: value for name, value in os.environ.items() if name not in DEVICE_VARIABLES}
        users = context.settings.environ
        env |= {name: users[name] for name in DEVICE_VARIABLES if name in users} | dict(variables)
        self._stacks, is_serial = Path(name), not context.options.is_parallel
        self._process = Resident(launcher.command, env, shares_output=is_serial)
        try:
            self.link = launcher.link_to(self._process, self._stacks)
        except Exception as error:
            self._process.ends_within(1.0)
            ending = Death(self._process.clear_away(), 0.0).ending
            self._stacks.unlink()
            names = ", ".join(variables)
            raise SchedulingError(
                f"a worker's Python {ending} as it started with {names}"
            ) from error

    def start(self, tests: Sequence[Test] | None, in_main_thread: InMainThread) -> Ready | Death:
        """Waits until the worker has collected. As in pytest, a collector has no time limit."""
        in_main_thread(lambda: self.link.open(tests))
        ready = self._wait(DEFAULT_SECONDS * self._lenient_scale if tests else None)
        if isinstance(ready, Ready):
            self.start_seconds = time.monotonic() - self._born
            self._captures += filter(None, map(self._process.open_its_file, ready.captures))
        assert not isinstance(ready, Ran)
        return ready or self._clear_away(self._born)

    def run(self, order: Order, after: Test | None) -> Ran | Death:
        is_told = self._launcher.is_told_limits and order.test.policy.timeout
        began = time.monotonic()
        self.link.send(order, after)
        limit = max(DEFAULT_SECONDS, is_told) if is_told else limit_of(order.test)
        ran = self._wait(limit and limit * self._context.options.timeout_scale)
        assert not isinstance(ran, Ready)
        return ran or self._clear_away(began)

    def death_while_idle(self) -> Death | None:
        has_died = not self.link.inbox.empty() and self._process.ends_within(_POLL_SECONDS)
        return self._clear_away(time.monotonic()) if has_died else None

    def close(self, *, is_well: bool = True) -> Death | None:
        """Lets the worker tear its fixtures down, and waits until all its processes are gone."""
        began = time.monotonic()
        self.link.finish()
        if not self._has_ended and (
            death := self._wait(
                self._lenient_scale * (DEFAULT_SECONDS if is_well else 6 * _EXIT_SECONDS)
            )
        ):
            assert isinstance(death, Death)
            return death
        self.link.hang_up()
        has_exited = self._process.ends_within(_EXIT_SECONDS * self._lenient_scale)
        death = self._clear_away(began)
        return death if has_exited and death.returncode else None

    def interrupt(self) -> None:
        """Interrupts the worker, and gives it a few seconds to tear its fixtures down."""
        if self.is_gone:
            return
        deadline = time.monotonic() + _EXIT_SECONDS
        if not self._is_stopping:
            self._process.interrupt()
        with contextlib.suppress(queue.Empty):
            while not self._has_ended:
                message = self.link.inbox.get(timeout=max(deadline - time.monotonic(), 0))
                self._has_ended = isinstance(message, Ended) and not message.stop_the_run
            self.link.hang_up()
            self._process.ends_within(1.0)
        self._clear_away(deadline)

    @property
    def _lenient_scale(self) -> float:
        """Returns the timeout scale for starts and teardowns, which is never below 1."""
        return max(float(self._context.options.timeout_scale), 1.0)

    def _wait(self, usual: float | None) -> Ready | Ran | Death | None:
        """Waits for the worker's next answer. Returns None if its session has ended normally."""
        began = since = time.monotonic()
        self.timeout_share = 0.0
        limit, grace, used, in_programs = usual, 0.0, 0.0, 0
        while True:
            try:
                message = self.link.inbox.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                message = None
            now = time.monotonic()
            used, since = used + (0.0 if in_programs else now - since), now
            self.timeout_share = max(self.timeout_share, used / limit if limit else 0.0)
            if isinstance(message, Ready | Ran):
                return message
            if isinstance(message, InProgram):
                in_programs += 1 if message.is_waiting else -1
            elif isinstance(message, Limit):
                limit = message.seconds or usual
                grace, used = message.grace, 0.0
            elif isinstance(message, Ended):
                if message.stop_the_run:
                    self._is_stopping = True
                    raise Stopped(message.stop_the_run)
                self._has_ended = True
                return self._lost(began, message.error) if message.error else None
            elif self.stop.is_set():
                raise Stopped
            elif self._process.ends_within(0):
                return self._clear_away(began)
            elif self._stacks.stat().st_size and signal_in(self._written_stacks()):
                return self._examine(began, None)
            if limit and used > limit + grace:
                return self._examine(began, limit)

    def _lost(self, began: float, error: str) -> Death:
        """Handles a closed channel. Either the worker died, or pytest itself failed."""
        has_died = self._process.ends_within(1.0)
        return self._clear_away(began)._replace(error="" if has_died else error)

    def _examine(self, began: float, timeout: float | None) -> Death:
        """Takes the stacks of a worker that hangs or is stopped at its fault, and then kills it."""
        seconds, native = time.monotonic() - began, ""
        self.link.ignore_further_reports()
        self.timeout_share = 0.0  # Only a test that came near its limit is listed.
        if not timeout:
            self._wait_for_python_stacks()
        if stacks := self._context.stacks:
            members = self._process.members() if timeout else [self._process.pid]
            environ = self._context.settings.environ
            with scratch_sandbox(
                environ, timeout=None, timeout_scale=self._lenient_scale
            ) as sandbox:
                native = stacks.of_hang(sandbox, members)
        if timeout:  # This is last, since the signal may wake the call that hangs.
            self._process.ask_for_stacks()
            self._wait_for_python_stacks()
        return self._clear_away(began)._replace(
            seconds=seconds, timeout=timeout, native_stacks=native
        )

    def _wait_for_python_stacks(self) -> None:
        size, deadline = 0, time.monotonic() + _STACKS_SECONDS
        while not (size and size == self._stacks.stat().st_size) and time.monotonic() < deadline:
            size = self._stacks.stat().st_size
            time.sleep(_POLL_SECONDS)

    def _clear_away(self, began: float) -> Death:
        seconds, self.is_gone = time.monotonic() - began, True
        returncode, written = self._process.clear_away(), self._written_stacks()
        self.link.drain()
        self._stacks.unlink(missing_ok=True)
        output = "".join(map(_end_of, self._captures))
        return Death(-signal_in(written) or returncode, seconds, None, written, output=output)

    def _written_stacks(self) -> str:
        return self._stacks.read_text(errors="replace")


def _end_of(capture: IO[bytes]) -> str:
    with capture:
        capture.seek(max(capture.seek(0, os.SEEK_END) - _MOST_OUTPUT, 0))
        return capture.read().decode(errors="replace")
