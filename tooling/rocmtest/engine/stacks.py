"""Takes the stacks of a program that hangs or has crashed. One that does neither is not touched."""

import itertools
import re
import shutil
import time
from collections import Counter
from collections.abc import Mapping, Sequence

from rocmtest import process
from rocmtest.engine.debugger import (
    FOLLOW_CHILDREN,
    Debugger,
    is_compiled,
    own_environment,
    restoring,
)
from rocmtest.engine.folders import kept_as_it_is
from rocmtest.engine.headline import SECOND_RUN, SIGNALS_OF_FAULTS, fault_of
from rocmtest.engine.sandbox import Sandbox
from rocmtest.process import Finished
from rocmtest.process.linux import hung
from rocmtest.process.log import shortened

NO_DEBUGGER = "there is no rocgdb, cuda-gdb or gdb here"
_BACKTRACE = "backtrace 64"
_MOST_PROCESSES = 16
#: Loading the symbols of a GPU library can take most of this.
_DEBUGGER_SECONDS = 120.0
#: Beyond these, crashes would make a run much longer.
_MOST_SECOND_RUNS, _LONGEST_SECOND_RUN, _LARGEST_FOLDER = 50, 600.0, 1 << 30
_MOST_LOST_LINES = 200
_LARGEST_ANSWER = 1 << 22
_STOP, _END = "@@ stopped", "@@ end"
#: Each child of a script stops the debugger as it exits. An error ends the loop.
_SCRIPT = """
handle all nostop noprint pass
catch signal {signals}
{follow}
run
set $stops = 0
while $stops++ < 10000
  if $_thread
    printf "\\n{stop}\\n"
    {backtrace}
    printf "{end}\\n"
  end
  inferior 1
  continue
end
"""
_ENDED_WELL = r"\[Inferior 1 \(.*\) exited normally\]"
_OF_A_STACK = re.compile(r"(?m)^(?:#\d+ .*|Thread \d+(?:\.\d+)? \(.*|\(More stack frames.*)$")


class Stacks:
    def __init__(self, debugger: Debugger | None) -> None:
        self._debugger, self._second_runs = debugger, itertools.count(1)

    def of_hang(self, sandbox: Sandbox, processes: Sequence[int]) -> str:
        """Of every thread. The youngest process comes first, since the others wait for it."""
        processes = processes[::-1][:_MOST_PROCESSES]
        titles = {pid: f"Process {pid} ({hung.name_of(pid)})" for pid in processes}
        states = {pid: "\n".join(hung.thread_states(pid)) for pid in processes}
        answers, parts = self._attach(sandbox, processes) if self._debugger else {}, []
        for pid in processes:
            said = answers.get(pid, "")
            if re.search(r"(?m)^#0 ", said):
                parts.append(f"{titles[pid]}\n{_stack_lines(said)}")
            elif states[pid]:
                parts.append(f"{titles[pid]} has no stacks: {self._why_not(said)}\n{states[pid]}")
        return shortened("\n\n".join(parts))

    def add_to_crash(self, sandbox: Sandbox, finished: Finished) -> None:
        """From its core file if it left one, and otherwise from a second run."""
        if finished.stack or not (fault := fault_of(finished)):
            return
        try:
            stack = self._from_core(sandbox, finished) or self._from_second_run(sandbox, finished)
        except (process.CannotStart, OSError) as error:
            stack = f"There is no stack: {error}"
        except KeyboardInterrupt:
            stack = _if_stopped(sandbox)
        finished.stack = shortened(f"{fault}. {stack}")

    def _attach(self, sandbox: Sandbox, processes: Sequence[int]) -> dict[int, str]:
        hung.freeze(processes)
        steps = [
            (f"echo \\n@@ {pid}\\n", f"attach {pid}", f"thread apply all -ascending {_BACKTRACE}")
            for pid in processes
        ]
        commands = [command for each in steps for command in (*each, "detach", "file")]
        try:
            parts = re.split(r"(?m)^@@ (\d+)$", self._ask(sandbox, commands))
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

    def _ask(self, sandbox: Sandbox, commands: Sequence[str], *files: str) -> str:
        assert self._debugger
        aside, env = sandbox.aside("debugger", _DEBUGGER_SECONDS), own_environment(sandbox.environ)
        finished = aside.run(self._debugger.in_batch(commands, *files), env=env, inherit=False)
        return finished.log.excerpt(_LARGEST_ANSWER)

    def _from_core(self, sandbox: Sandbox, finished: Finished) -> str:
        folder = finished.cwd or sandbox.folder
        paths = (folder / name for name in (f"core.{finished.pid}", "core"))
        began = time.time() - finished.seconds - _DEBUGGER_SECONDS
        cores = [path for path in paths if path.is_file() and path.stat().st_mtime > began]
        if not (self._debugger and cores and is_compiled(finished.program, folder)):
            return ""
        # In a folder that tests share, the next crash would replace it.
        core = shutil.move(cores[0], sandbox.folder / cores[0].name)
        pointers = (f"((char**)&_IO_2_1_stdout_)[{index}]" for index in (4, 5))
        commands = ["info threads", _BACKTRACE, f"dump binary memory lost {' '.join(pointers)}"]
        said = self._ask(sandbox, commands, str(folder / finished.program), str(core))
        if f"LWP {finished.pid}" not in said:  # an older one, or another test's
            return ""
        if (lost := sandbox.folder / "debugger/lost").is_file():
            finished.log.append(lost.read_bytes())
        stack = _stack_lines(said[said.rfind("\n#0 ") :])  # loading the core prints one too
        return f"From {core}:\n{stack}"

    def _from_second_run(self, sandbox: Sandbox, finished: Finished) -> str:
        if why := self._why_no_second_run(sandbox, finished):
            return f"There is no stack, since {why}"
        debugger, fault = self._debugger, fault_of(finished)
        aside = sandbox.aside("debugger", _DEBUGGER_SECONDS + 3 * finished.seconds)
        env, log = _flushing(finished.env or {}), process.Log(aside.folder / "second-run.log")
        command = ["/bin/sh", "-c", 'exec "$@" >"$0" 2>&1', str(log.path), *restoring(env)]
        command += ["stdbuf", "-oL"] if shutil.which("stdbuf", path=env.get("PATH")) else []
        command += finished.command
        if debugger:
            script = aside.folder / "commands"
            words = {"signals": " ".join(SIGNALS_OF_FAULTS), "stop": _STOP, "backtrace": _BACKTRACE}
            script.write_text(_SCRIPT.format(follow="\n".join(FOLLOW_CHILDREN), end=_END, **words))
            command = debugger.unattended(str(script), command)
        with kept_as_it_is(sandbox.path, apart_from="debugger"), sandbox.linked(sandbox.links):
            again = aside.run(command, env=own_environment(env), inherit=False, cwd=finished.cwd)
        said = again.log.excerpt(_LARGEST_ANSWER)
        has_ended_so = f"(signal {fault})" in said and not re.search(_ENDED_WELL, said)
        if has_ended_so or (not debugger and fault_of(again)):
            _add_lost_lines(finished.log, log)
        if not debugger:
            return f"There is no stack, since {NO_DEBUGGER}"
        if has_ended_so:
            return f"{SECOND_RUN}, under {debugger.name}:\n{_last_stops(said)}"
        if "ptrace" in said or not log.path.exists():
            return f"There is no stack, since {debugger.name} failed: {said.strip()[-300:]}"
        return (
            f"There is no stack, since it did not crash again under {debugger.name}. "
            "After `ulimit -c unlimited`, the stack comes from the crash's own core file"
        )

    def _why_no_second_run(self, sandbox: Sandbox, finished: Finished) -> str:
        if finished.seconds > _LONGEST_SECOND_RUN:
            return f"a second run would take over {_LONGEST_SECOND_RUN:g} s; see --debug"
        files = (path for path in sandbox.folder.rglob("*") if path.is_file())
        if sum(path.lstat().st_size for path in files) > _LARGEST_FOLDER:
            return "its folder has over 1 GiB, too much to keep safe from a second run; see --debug"
        if next(self._second_runs) > _MOST_SECOND_RUNS:
            return f"{_MOST_SECOND_RUNS} crashes have been run again already; see --debug"
        return ""


def _if_stopped(sandbox: Sandbox) -> str:
    """The test has failed already, and that can still be reported as the run ends."""
    if not sandbox.is_stopped:
        raise KeyboardInterrupt
    return "The run was interrupted while the debugger was at work"


def _flushing(env: Mapping[str, str]) -> dict[str, str]:
    # AddressSanitizer would object to stdbuf's library.
    options = f"{env.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"
    return {**env, "PYTHONUNBUFFERED": "1", "ASAN_OPTIONS": options}


def _add_lost_lines(first: process.Log, second: process.Log) -> None:
    seen, lost = Counter(first.tail(_LARGEST_ANSWER).splitlines()), []
    for line in second.tail(_LARGEST_ANSWER // 2).splitlines():
        seen[line] -= 1
        if seen[line] < 0:
            lost.append(line)
    if lost:
        title = b"\n[a second run, which flushed every line, also printed:]"
        first.append(b"\n".join([title, *lost[-_MOST_LOST_LINES:], b""]))


def _stack_lines(said: str) -> str:
    return "\n".join(_OF_A_STACK.findall(said))


def _last_stops(said: str) -> str:
    """Two, since a kernel's fault is followed by the runtime's abort. A handler adds nothing."""
    stops = [_stack_lines(each.partition(_END)[0]) for each in said.split(_STOP)[1:]]
    plain = [each for each in stops if "<signal handler called>" not in each] or stops
    return "\n\nAnd then:\n".join(dict.fromkeys(plain[-2:]))
