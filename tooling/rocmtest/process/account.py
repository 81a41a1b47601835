"""Finds the user's name and the number of cores."""

import os
import sys

if sys.platform == "win32":

    def user_name() -> str:
        return os.getlogin()

    def core_numbers() -> list[int]:
        return list(range(os.cpu_count() or 1))

else:
    import pwd

    def user_name() -> str:
        try:
            return pwd.getpwuid(os.getuid()).pw_name
        except KeyError:  # Containers often run as a user id that has no name.
            return str(os.getuid())

    def core_numbers() -> list[int]:
        return sorted(os.sched_getaffinity(0))


def usable_cores() -> int:
    return len(core_numbers())
