"""A script that runs a command where all that it writes is thrown away.

    python throwaway.py SCRATCH LOG FOLDER... -- COMMAND...

The command sees every file read-only, except that an overlay in memory covers each FOLDER. It has
its own processes, network and shared memory, so it cannot reach a server that other tests use.
Its descriptor 3 is the file LOG, and SCRATCH is an empty folder. This needs Linux 5.12, and the
right to make namespaces; without them the script prints why, after REFUSAL, and runs nothing.
It is started by a bare Python, so it imports nothing of ours.
"""

import contextlib
import ctypes
import fcntl
import os
import re
import resource
import signal
import socket
import struct
import sys
from collections.abc import Iterable, Sequence
from typing import NoReturn

REFUSAL = "@@ cannot throw writes away: "
_NEW_USERS = 0x10000000
#: These are the namespaces of mounts, System V objects, process ids and the network.
_NEW_NAMESPACES = 0x00020000 | 0x08000000 | 0x20000000 | 0x40000000
_PRIVATE, _RECURSIVE, _NO_PRIVILEGES = 1 << 18, 1 << 14, 2 | 4 | 8
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_libc = ctypes.CDLL(None, use_errno=True)


def in_throwaway(
    scratch: str, log: str, folders: Iterable[str], command: Sequence[str]
) -> list[str]:
    return [sys.executable, "-I", "-S", __file__, scratch, log, *folders, "--", *command]


def _check(result: int, step: str) -> None:
    if result:
        raise OSError(f"{step}: {os.strerror(ctypes.get_errno())}")


def _mount(kind: str, target: str, flags: int = 0, options: str = "") -> None:
    words = kind.encode(), os.fsencode(target), kind.encode()
    _check(_libc.mount(*words, ctypes.c_ulong(flags), options.encode()), f"mount on {target}")


def _enter_namespaces() -> bool:
    """Returns whether a user namespace was needed too, as it is without privileges."""
    if not _libc.unshare(_NEW_NAMESPACES):
        return False
    user, group = os.geteuid(), os.getegid()
    _check(_libc.unshare(_NEW_USERS | _NEW_NAMESPACES), "unshare")
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    return True


def _mount_points() -> list[str]:
    with open("/proc/self/mountinfo", "rb") as lines:
        escaped = [line.split()[4] for line in lines]
    plain = (re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), e) for e in escaped)
    return list(map(os.fsdecode, plain))


def _is_below(path: str, folder: str) -> bool:
    return path != folder and path.startswith(folder.rstrip("/") + "/")


def _folders_to_cover(wanted: Iterable[str], is_unprivileged: bool) -> list[str]:
    """Each overlay goes as high as it can, since a test may write anywhere in its build tree.

    An overlay would hide the mounts below it. Without privileges, it also cannot copy a folder
    of another user's, which it must do to write further down.
    """
    mounts = _mount_points()

    def can_cover(folder: str) -> bool:
        return not any(_is_below(mount, folder) for mount in mounts)

    def can_copy(folder: str) -> bool:
        found = os.stat(folder)
        return not is_unprivileged or (found.st_uid, found.st_gid) == (os.geteuid(), os.getegid())

    tops = set()
    for folder in filter(can_cover, filter(os.path.isdir, map(os.path.realpath, wanted))):
        while can_copy(folder) and can_cover(os.path.dirname(folder)):
            folder = os.path.dirname(folder)
        tops.add(folder)
    return sorted(tops)


def _cover(folders: Sequence[str], scratch: str, is_unprivileged: bool) -> None:
    # Descriptors outlast the covering of their paths, and need no quoting in a mount's options.
    def held(folder: str) -> str:
        return f"/proc/self/fd/{os.open(folder, os.O_PATH)}"

    attributes = struct.pack("4Q", _READ_ONLY, 0, 0, 0)
    call = map(ctypes.c_long, (_MOUNT_SETATTR, _AT_FDCWD))
    size = ctypes.c_size_t(len(attributes))
    _check(_libc.syscall(*call, b"/", _AT_RECURSIVE, attributes, size), "mount_setattr")
    _mount("tmpfs", scratch, options="size=25%")
    memory, originals = held(scratch), list(map(held, folders))
    for number, (folder, original) in enumerate(zip(folders, originals, strict=True)):
        upper, work = f"{memory}/upper{number}", f"{memory}/work{number}"
        os.mkdir(upper)
        os.mkdir(work)
        os.chmod(upper, os.stat(original).st_mode)
        options = f"lowerdir={original},upperdir={upper},workdir={work}"
        with contextlib.suppress(OSError):  # A file system that takes no overlay stays read-only.
            _mount("overlay", folder, options=options + (",userxattr" if is_unprivileged else ""))


def _end_with_a_child() -> None:
    """Returns only in a new process. This one waits for it, and ends as a shell would."""
    if child := os.fork():
        while (ended := os.wait())[0] != child:
            pass
        code = os.waitstatus_to_exitcode(ended[1])
        os._exit(128 - code if code < 0 else code)


def _isolate(scratch: str, wanted: Sequence[str]) -> None:
    here, is_unprivileged = os.getcwd(), _enter_namespaces()
    _mount("none", "/", _PRIVATE | _RECURSIVE)
    _cover(_folders_to_cover(wanted, is_unprivileged), scratch, is_unprivileged)
    os.chdir(here)  # This enters the folder's overlay.
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sh22x", b"lo", _UP))
    _end_with_a_child()  # That child is the first in the new namespace, and all others die with it.
    _mount("proc", "/proc", _NO_PRIVILEGES)
    _end_with_a_child()  # The first process would be immune to its own abort().


def _main(scratch: str, log: str, *rest: str) -> NoReturn:
    folders, command = rest[: rest.index("--")], rest[rest.index("--") + 1 :]
    with open("/proc/self/environ", "rb") as file:  # Python has added a locale to os.environ.
        env = dict(entry.partition(b"=")[::2] for entry in file.read().split(b"\0") if entry)
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666), 3)
    os.set_inheritable(3, True)
    try:
        _isolate(scratch, folders)
    except OSError as error:
        sys.exit(f"{REFUSAL}{error}")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
        signal.signal(number, signal.SIG_DFL)
    os.execve(command[0], list(command), env)


if __name__ == "__main__":
    _main(*sys.argv[1:])
