"""Reads the flags that say how many tests run at once, how often, in what order and until when."""

import datetime
import math
import random
import re
from typing import NamedTuple

from rocmtest.cli._ctest.flags import Flags, whole_number
from rocmtest.errors import SettingError
from rocmtest.process.account import usable_cores

#: This stands for ctest's -j0, which has no limit.
_MOST_AT_ONCE = 1000


class Pace(NamedTuple):
    #: Options of `rocmtest run`.
    options: list[str]
    #: The mode of --repeat, if it is one of CTest's.
    repeat: str
    #: The seed of the random order, or None if the order is not random.
    seed: int | None
    #: The time of --stop-time, in seconds since the epoch.
    stop_time: float


def pace_of(flags: Flags) -> Pace:
    mode, options = _repeating(flags)
    options += [f"-n{slots}"] if (slots := _slots(flags)) > 1 else []
    options += ["-x"] if "--stop-on-failure" in flags else []
    seed = flags.whole_number("--schedule-random-seed")
    if "--schedule-random" not in flags:
        seed = None
    elif seed is None:
        seed = random.randrange(1 << 31)
    stop_time = _next_time(flags.last("--stop-time")) if "--stop-time" in flags else math.inf
    return Pace(options, mode, seed, stop_time)


def _slots(flags: Flags) -> int:
    what = "-j" if "-j" in flags else "CTEST_PARALLEL_LEVEL"
    level = flags.last("-j") if "-j" in flags else flags.environ.get(what, "1")
    if not level.strip():
        return max(usable_cores(), 2)
    return min(whole_number(what, level) or _MOST_AT_ONCE, _MOST_AT_ONCE)


def _repeating(flags: Flags) -> tuple[str, list[str]]:
    if not (given := flags.only("--repeat", "--repeat-until-fail")):
        return "", []
    flag, value = given[-1]
    if flag == "--repeat" and value.isdecimal():  # This is our own option of that name.
        return "", [f"--repeat={value}"]
    text = value if flag == "--repeat" else f"until-fail:{value}"
    if not (found := re.fullmatch(r"(until-fail|until-pass|after-timeout):([0-9]{1,9})", text)):
        raise SettingError(
            f"--repeat takes until-fail:N, until-pass:N or after-timeout:N, not {text[:80]!r}"
        )
    mode, times = found[1], int(found[2])
    if times <= 1:
        return "", []
    return mode, [f"--repeat={times}" if mode == "until-fail" else f"--reruns={times - 1}"]


def _next_time(text: str) -> float:
    """Returns when the clock will next show this time of day."""
    written = re.sub(r"(?i)(UTC|GMT)$", "Z", text.replace(" ", ""))
    for form in ("%H:%M:%S", "%H:%M", "%H:%M:%S%z", "%H:%M%z"):
        try:
            time = datetime.datetime.strptime(written, form).timetz()
        except ValueError:
            continue
        now = datetime.datetime.now(time.tzinfo)
        today = datetime.datetime.combine(now.date(), time)
        return (today if today > now else today + datetime.timedelta(days=1)).timestamp()
    raise SettingError(f"--stop-time takes a time such as 23:30:00 or '7:00 -0400', not {text!r}")
