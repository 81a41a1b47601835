"""Draws the progress and the running tests below the text on a terminal."""

import shutil

from rocmtest.model import own_name
from rocmtest.run.events import Progress
from rocmtest.run.screen import Screen

_MOST_LINES = 8
_ERASE_BELOW = "\x1b[J"


class LiveLines:
    def __init__(self, screen: Screen) -> None:
        self._screen, self._is_drawn = screen, False

    def draw(self, progress: Progress) -> None:
        if not (file := self._screen.live):
            return
        size = shutil.get_terminal_size()
        lines = [heading_of(progress)]
        for each in progress.running[: max(min(_MOST_LINES, size.lines - 3), 0)]:
            where = f"GPU {','.join(each.devices)}" if each.devices else ""
            name = own_name(each.id).rpartition(".py::")[2]
            lines.append(f"  {where:7} {clock(each.seconds):>6}  {ascii(name)[1:-1]}")
        # The cursor goes back to where the text ended.
        back = f"\x1b[{len(lines)}A\x1b[{self._screen.column % size.columns + 1}G"
        file.write(_ERASE_BELOW + "".join(f"\n{line[: size.columns - 1]}" for line in lines) + back)
        file.flush()
        self._is_drawn = True

    def erase(self) -> None:
        if self._is_drawn and self._screen.live:
            self._is_drawn = False
            self._screen.live.write(_ERASE_BELOW)


def heading_of(progress: Progress) -> str:
    heading = f"{progress.done} of {progress.total} done, {len(progress.running)} running"
    if progress.round > 1:
        heading = f"round {progress.round}: {heading}"
    left = progress.seconds_left()
    return heading if left is None else f"{heading}, about {clock(left)} left"


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}:{rest:02}"
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
