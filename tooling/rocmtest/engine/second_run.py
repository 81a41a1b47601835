"""Runs a crashed program again under the debugger, and discards whatever it writes to files."""

import os
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping

from rocmtest import process
from rocmtest.engine.debugger import (
    BACKTRACE,
    FOLLOW_CHILDREN,
    LARGEST_ANSWER,
    NO_DEBUGGER,
    Debugger,
    own_environment,
    restoring,
    stack_lines,
)
from rocmtest.engine.headline import SECOND_RUN, SIGNALS_OF_FAULTS, fault_of
from rocmtest.engine.sandbox import Sandbox
from rocmtest.process import Finished
from rocmtest.process.linux.throwaway import REFUSAL, in_throwaway
from rocmtest.process.replay import command_line

_MOST_LOST_LINES = 200
_STOP, _END = "@@ stopped", "@@ end"
#: Each child of a script stops the debugger as it exits. An error ends the loop.
_SCRIPT = f"""
handle all nostop noprint pass
catch signal {" ".join(SIGNALS_OF_FAULTS)}
run
set $stops = 0
while $stops++ < 10000
  if $_thread
    printf "\\n{_STOP}\\n"
    {BACKTRACE}
    printf "{_END}\\n"
  end
  inferior 1
  continue
end
"""
_SCRIPT_FOR_CHILDREN = "\n".join([*FOLLOW_CHILDREN, _SCRIPT])
#: An overlay would hide the devices there.
_NOT_FILES = r"/(dev|proc|sys)(/|$)"
#: A launcher such as `timeout` ends itself in this way with the signal that its child died of.
_PASSES_A_SIGNAL_ON = r" (?:__GI_)?(?:kill|raise) \("
_ENDED_WELL = r"\[Inferior 1 \(.*\) exited normally\]"


class NoStack(Exception):
    """The reason why there is no stack. Its text completes "There is no stack, since"."""


def stack_from_second_run(
    debugger: Debugger | None, sandbox: Sandbox, aside: Sandbox, finished: Finished
) -> str:
    """Gets the stack in `aside`. Output that the first run did not flush is added to its log."""
    # gdb may hang when it follows many children, so it does that only if one of them crashed.
    if debugger and finished.signal:
        stack = _run_again(debugger, sandbox, aside, finished, _SCRIPT)
        if "abort" in stack or not re.search(_PASSES_A_SIGNAL_ON, stack):
            return stack
    return _run_again(debugger, sandbox, aside, finished, _SCRIPT_FOR_CHILDREN)


def _run_again(
    debugger: Debugger | None, sandbox: Sandbox, aside: Sandbox, finished: Finished, commands: str
) -> str:
    env, log = _flushing(finished.env or {}), process.Log(aside.folder / "second-run.log")
    command = ["/bin/sh", "-c", 'exec "$@" >&3 2>&3 3>&-', "sh", *restoring(env)]
    command += ["stdbuf", "-oL"] if shutil.which("stdbuf", path=env.get("PATH")) else []
    command += finished.command
    if debugger:
        (script := aside.folder / "commands").write_text(commands)
        command = debugger.unattended(str(script), command)
    (scratch := aside.folder / f"scratch-{len(aside.finished)}").mkdir()
    # Our Python may need the library path that the debugger must not have.
    ours = {name: os.environ[name] for name in os.environ.keys() & {"LD_LIBRARY_PATH"}}
    command = ["/usr/bin/env", "-u", "LD_LIBRARY_PATH", *command]
    command = in_throwaway(str(scratch), str(log.path), _written_to(sandbox, finished), command)
    with sandbox.linked(sandbox.links):
        again = aside.run(command, env=own_environment(env) | ours, inherit=False, cwd=finished.cwd)
    said = again.log.excerpt(LARGEST_ANSWER)
    if said.startswith(REFUSAL):
        cause = f"writes cannot be thrown away here ({said.removeprefix(REFUSAL).strip()})"
        raise NoStack(f"a second run might change your files: {cause}" if debugger else NO_DEBUGGER)
    has_ended_so = f"(signal {fault_of(finished)})" in said and not re.search(_ENDED_WELL, said)
    if has_ended_so or (not debugger and fault_of(again)):
        _add_lost_lines(finished.log, log)
    if not debugger:
        raise NoStack(NO_DEBUGGER)
    if has_ended_so:
        return f"{SECOND_RUN}, under {debugger.name}:\n{_last_stops(said)}"
    if "ptrace" in said or "[Inferior 1 " not in said:
        raise NoStack(f"{debugger.name} failed: {said.strip()[-300:]}")
    raise NoStack(f"it did not crash again under {debugger.name}")


def how_to_get_a_stack(debugger: Debugger, sandbox: Sandbox, finished: Finished) -> str:
    """Returns advice that ends with a command for the user to run."""
    script = sandbox.folder / "stack.gdb"
    try:
        script.write_text(_SCRIPT if finished.signal else _SCRIPT_FOR_CHILDREN)
    except OSError:  # A full disk may be why the program crashed.
        return "See --debug"
    # The program's variables go after `env`, so that nothing is preloaded into the debugger.
    start = shlex.join([debugger.path, "-batch", "-x", str(script), "--args", "env"])
    program = command_line(finished, sandbox.environ).removeprefix("env ")
    return (
        "After `ulimit -c unlimited`, it comes from the crash's own core file. "
        f"Or run this:\ncd {shlex.quote(str(finished.cwd))} && {start} {program}"
    )


def _written_to(sandbox: Sandbox, finished: Finished) -> Iterator[str]:
    """Yields the folders where the program is likely to write. It cannot write anywhere else."""
    yield from (sandbox.path, str(finished.cwd), "/tmp", "/var/tmp", "/dev/shm")
    env = finished.env or {}
    for word in (*finished.command, *(env.get(name, "") for name in ("HOME", "TMPDIR"))):
        if (path := word.rpartition("=")[2]).startswith("/") and not re.match(_NOT_FILES, path):
            yield path if os.path.isdir(path) else os.path.dirname(path)


def _flushing(env: Mapping[str, str]) -> dict[str, str]:
    # AddressSanitizer would object to stdbuf's library.
    options = f"{env.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"
    return {**env, "PYTHONUNBUFFERED": "1", "ASAN_OPTIONS": options}


def _add_lost_lines(first: process.Log, second: process.Log) -> None:
    seen, lost = Counter(first.tail(LARGEST_ANSWER).splitlines()), []
    for line in second.tail(LARGEST_ANSWER // 2).splitlines():
        seen[line] -= 1
        if seen[line] < 0:
            lost.append(line)
    if lost:
        title = b"\n[a second run, which flushed every line, also printed:]"
        first.append(b"\n".join([title, *lost[-_MOST_LOST_LINES:], b""]))


def _last_stops(said: str) -> str:
    """Returns the stacks of the last two stops, leaving out those in a signal handler.

    It takes two, since a kernel's fault is followed by the runtime's abort.
    """
    stops = [stack_lines(each.partition(_END)[0]) for each in said.split(_STOP)[1:]]
    plain = [each for each in stops if "<signal handler called>" not in each] or stops
    return "\n\nAnd then:\n".join(dict.fromkeys(plain[-2:]))
