"""Starts a program as the leader of a new session, with no input."""

import ctypes
import errno
import functools
import os
import signal
from collections.abc import Mapping, Sequence

#: Python ignores these, and a program must not inherit that.
_RESTORED_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ)
_POSIX_SPAWN_SETSIGDEF, _POSIX_SPAWN_SETSID = 0x04, 0x80
#: This has room for any of glibc's opaque structures below. The largest takes 336 bytes.
_Opaque = ctypes.c_uint64 * 64
_libc = ctypes.CDLL(None)
#: This is for calls that cannot block. It keeps the interpreter's lock, which saves a thread
#: switch.
_quick = ctypes.PyDLL(None)
#: glibc has this since 2.34. Without it the program would inherit our descriptors.
_CAN_SPAWN = hasattr(_libc, "posix_spawn_file_actions_addclosefrom_np")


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
    if (
        _CAN_SPAWN
        and output
        and "/" in words[0]
        and (pid := _spawn_directly(words, output, cwd, env))
    ):
        return pid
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
    process.returncode = 0  # Otherwise Popen would try to reap the program too.
    return process.pid


def _spawn_directly(
    words: Sequence[str], output: int, cwd: str | os.PathLike[str] | None, env: Mapping[str, str]
) -> int:
    """Calls posix_spawn, which is cheaper than subprocess. os.posix_spawn cannot set a folder.

    Returns 0 if the program did not start. subprocess then tries again, and names the cause.
    """
    arguments, variables = _c_strings(words), _c_strings(list(map("=".join, env.items())))
    if not (arguments and variables) or "=" in "".join(env) or min(output, _no_input()) < 3:
        return 0
    actions, pid = _Opaque(), ctypes.c_int()
    _quick.posix_spawn_file_actions_init(actions)
    try:
        faults = [
            _quick.posix_spawn_file_actions_adddup2(actions, _no_input(), 0),
            _quick.posix_spawn_file_actions_adddup2(actions, output, 1),
            _quick.posix_spawn_file_actions_adddup2(actions, output, 2),
            _quick.posix_spawn_file_actions_addclosefrom_np(actions, 3),
            cwd and _quick.posix_spawn_file_actions_addchdir_np(actions, os.fsencode(cwd)),
        ]
        given = arguments[0], actions, _attributes(), arguments, variables
        return 0 if any(faults) or _libc.posix_spawn(ctypes.byref(pid), *given) else pid.value
    finally:
        _quick.posix_spawn_file_actions_destroy(actions)


def _c_strings(texts: Sequence[str]) -> "ctypes.Array[ctypes.c_char_p] | None":
    """Returns a C array, or None if there are no texts or one has a null character."""
    encoded = os.fsencode("\0".join(texts)).split(b"\0")
    if len(encoded) != len(texts):
        return None
    array = (ctypes.c_char_p * (len(encoded) + 1))()
    array[:-1] = [*encoded]
    return array


@functools.cache
def _attributes() -> "ctypes.Array[ctypes.c_uint64]":
    attributes, signals = _Opaque(), _Opaque()
    for number in _RESTORED_SIGNALS:
        _quick.sigaddset(signals, int(number))
    _quick.posix_spawnattr_init(attributes)
    _quick.posix_spawnattr_setsigdefault(attributes, signals)
    _quick.posix_spawnattr_setflags(attributes, _POSIX_SPAWN_SETSIGDEF | _POSIX_SPAWN_SETSID)
    return attributes


def _is_text(path: str) -> bool:
    """CTest and shells run a text file with no #! line as a shell script."""
    with open(path, "rb") as file:
        start = file.read(256)
    return bool(start) and b"\0" not in start
