"""Collects the stacks of a program that hangs or has crashed. Other programs are not touched."""

import contextlib
import itertools
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from rocmtest import process
from rocmtest.engine.debugger import (
    BACKTRACE,
    LARGEST_ANSWER,
    NO_DEBUGGER,
    Debugger,
    is_compiled,
    own_environment,
    stack_lines,
)
from rocmtest.engine.headline import fault_of
from rocmtest.engine.sandbox import Sandbox
from rocmtest.engine.second_run import NoStack, how_to_get_a_stack, stack_from_second_run
from rocmtest.process import Finished
from rocmtest.process.linux import hung
from rocmtest.process.log import shortened

_MOST_PROCESSES = 16
#: Loading the symbols of a GPU library can take most of this.
_DEBUGGER_SECONDS = 120.0
#: Without these limits, crashes would make a run much longer.
_MOST_SECOND_RUNS, _LONGEST_SECOND_RUN = 50, 600.0


class Stacks:
    def __init__(self, debugger: Debugger | None) -> None:
        self._debugger, self._second_runs = debugger, itertools.count(1)

    def of_hang(self, sandbox: Sandbox, processes: Sequence[int]) -> str:
        """Returns every thread's stack.

        The youngest process is first, since the others wait for it.
        """
        processes = processes[::-1][:_MOST_PROCESSES]
        titles = {pid: f"Process {pid} ({hung.name_of(pid)})" for pid in processes}
        states = {pid: "\n".join(hung.thread_states(pid)) for pid in processes}
        answers, parts = self._attach(sandbox, processes) if self._debugger else {}, []
        for pid in processes:
            said = answers.get(pid, "")
            if re.search(r"(?m)^#0 ", said):
                parts.append(f"{titles[pid]}\n{stack_lines(said)}")
            elif states[pid]:
                parts.append(f"{titles[pid]} has no stacks: {self._why_not(said)}\n{states[pid]}")
        return shortened("\n\n".join(parts))

    def add_to_crash(self, sandbox: Sandbox, finished: Finished) -> None:
        """Adds the stack of a crash, from its core file or else from a second run."""
        if finished.stack or not (fault := fault_of(finished)):
            return
        try:
            stack = self._from_core(sandbox, finished) or self._from_second_run(sandbox, finished)
        except NoStack as cause:
            stack = f"There is no stack, since {cause}"
            if self._debugger:
                stack += f". {how_to_get_a_stack(self._debugger, sandbox, finished)}"
        except (process.CannotStart, OSError) as error:
            stack = f"There is no stack: {error}"
        except KeyboardInterrupt:
            stack = _if_stopped(sandbox)
        finished.stack = shortened(f"{fault}. {stack}")

    def _attach(self, sandbox: Sandbox, processes: Sequence[int]) -> dict[int, str]:
        hung.freeze(processes)
        steps = [
            (f"echo \\n@@ {pid}\\n", f"attach {pid}", f"thread apply all -ascending {BACKTRACE}")
            for pid in processes
        ]
        commands = [command for each in steps for command in (*each, "detach", "file")]
        try:
            with _for_the_debugger(sandbox) as aside:
                parts = re.split(r"(?m)^@@ (\d+)$", self._ask(aside, commands))
        except (process.CannotStart, OSError) as error:
            return dict.fromkeys(processes, str(error))
        except KeyboardInterrupt:
            return dict.fromkeys(processes, _if_stopped(sandbox))
        return dict.fromkeys(processes, parts[0]) | dict(
            zip(map(int, parts[1::2]), parts[2::2], strict=True)
        )

    def _why_not(self, said: str) -> str:
        if not self._debugger:
            return NO_DEBUGGER
        if "ptrace" in said:
            return (
                f"{self._debugger.name} may not attach; that needs kernel.yama.ptrace_scope=0, "
                "or in a container --cap-add SYS_PTRACE, and a process with no other tracer"
            )
        return f"{self._debugger.name} gave none. {' '.join(said.split())[:300]}".rstrip()

    def _ask(self, aside: Sandbox, commands: Sequence[str], *files: str) -> str:
        assert self._debugger
        command, env = self._debugger.in_batch(commands, *files), own_environment(aside.environ)
        return aside.run(command, env=env, inherit=False).log.excerpt(LARGEST_ANSWER)

    def _from_core(self, sandbox: Sandbox, finished: Finished) -> str:
        """Reads the stack from a core file. The file is not moved, since it may hold secrets."""
        folder = finished.cwd or sandbox.folder
        paths = (folder / name for name in (f"core.{finished.pid}", "core"))
        began = time.time() - finished.seconds - _DEBUGGER_SECONDS
        core = next((path for path in paths if _is_core_since(began, path)), None)
        if not (self._debugger and core and is_compiled(finished.program, folder)):
            return ""
        pointers = (f"((char**)&_IO_2_1_stdout_)[{index}]" for index in (4, 5))
        commands = ["info threads", BACKTRACE, f"dump binary memory lost {' '.join(pointers)}"]
        with _for_the_debugger(sandbox) as aside:
            said = self._ask(aside, commands, str(folder / finished.program), str(core))
            # The core file is older, or another test's.
            if not re.search(rf"LWP {finished.pid}\b", said):
                return ""
            if (lost := aside.folder / "lost").is_file():
                finished.log.append(lost.read_bytes())
        stack = stack_lines(said[said.rfind("\n#0 ") :])  # Loading the core prints a frame too.
        return f"From {core}:\n{stack}"

    def _from_second_run(self, sandbox: Sandbox, finished: Finished) -> str:
        if finished.seconds > _LONGEST_SECOND_RUN:
            raise NoStack(f"a second run would take over {_LONGEST_SECOND_RUN:g} s")
        if next(self._second_runs) > _MOST_SECOND_RUNS:
            raise NoStack(f"{_MOST_SECOND_RUNS} crashes have been run again already")
        with _for_the_debugger(sandbox, 3 * finished.seconds) as aside:
            return stack_from_second_run(self._debugger, sandbox, aside, finished)


@contextlib.contextmanager
def _for_the_debugger(sandbox: Sandbox, more_seconds: float = 0.0) -> Iterator[Sandbox]:
    """Makes the debugger's sandbox, without the emulator, which can crash gdb.

    The debugger's log may quote secrets, so it is removed afterwards.
    """
    aside = sandbox.aside(".debugger", _DEBUGGER_SECONDS + more_seconds, with_runtime=False)
    try:
        yield aside
    finally:
        aside.discard()


def _is_core_since(moment: float, path: Path) -> bool:
    if not (path.is_file() and path.stat().st_mtime > moment):
        return False
    with path.open("rb") as file:
        header = file.read(18)
    return header[:4] == b"\x7fELF" and header[16:] in (b"\4\0", b"\0\4")  # ET_CORE


def _if_stopped(sandbox: Sandbox) -> str:
    """Returns a note if the run is stopping, so that the test's failure is still reported."""
    if not sandbox.is_stopped:
        raise KeyboardInterrupt
    return "The run was interrupted while the debugger was at work"
