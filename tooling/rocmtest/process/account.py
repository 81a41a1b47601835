"""Who we run as, and on how many cores."""

import os
import pwd


def user_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # containers often run as a bare number
        return str(os.getuid())


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))
