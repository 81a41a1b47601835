"""Who we run as, and on how many cores."""

import os
import pwd


def user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # containers often run as a bare number
        return str(os.getuid())


def core_numbers() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def usable_cores() -> int:
    return len(core_numbers())
