"""Starts a program as the leader of a new session, with no input."""

import errno
import functools
import os
import signal
from collections.abc import Mapping, Sequence

#: Python ignores these, and a program must not inherit that.
_RESTORED_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ)
_entered: str | None = None


@functools.cache
def _no_input() -> int:
    return os.open(os.devnull, os.O_RDONLY)


def spawn(
    words: Sequence[str],
    output: int | None,
    cwd: str | os.PathLike[str] | None,
    env: Mapping[str, str],
) -> int:
    """Returns its id, which the caller must reap. Both output streams go to `output`, if given."""
    if output and os.path.isabs(words[0]) and _entered and cwd == _entered:
        # As below, without importing subprocess: that is a sixth of a test's cost under CTest.
        streams = enumerate((_no_input(), output, output))
        actions = [(os.POSIX_SPAWN_DUP2, source, stream) for stream, source in streams]
        options = {"file_actions": actions, "setsid": True, "setsigdef": _RESTORED_SIGNALS}
        try:
            return os.posix_spawn(words[0], list(words), env, **options)  # type: ignore[arg-type]
        except NotImplementedError:  # this Python was built against a glibc older than 2.26
            pass
    import subprocess

    try:
        process = subprocess.Popen(
            words,
            stdin=_no_input(),
            stdout=output,
            stderr=output,
            cwd=cwd,
            env=env,
            start_new_session=True,
        )
    except OSError as error:
        if error.errno == errno.ENOEXEC and _is_text(os.path.join(cwd or "", words[0])):
            return spawn(["/bin/sh", *words], output, cwd, env)
        raise
    process.returncode = 0  # or it would try to reap the program too
    return process.pid


def _is_text(path: str) -> bool:
    """To CTest and to a shell, a text file with no #! line is a shell script."""
    with open(path, "rb") as file:
        start = file.read(256)
    return bool(start) and b"\0" not in start


def enter(folder: str) -> None:
    """For a process that exists to run one program there. Starting that one is then cheaper."""
    global _entered
    os.chdir(folder)
    _entered = folder
