"""The history of tests at 50,000 tests by 100 nights: adding, asking, and the room that it takes.

Each command is timed in this process, from its arguments to its printed answer.
"""

import functools
import json
import math
import random
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from click.testing import CliRunner
from measure import Figure, side_by_side

from rocmtest.cli._commands import cli
from rocmtest.history.nights.adding import add
from rocmtest.history.nights.from_run import nights_of
from rocmtest.history.nights.night import Night, Place
from rocmtest.history.nights.store import FILE_NAME, open_store
from rocmtest.model import Origin
from rocmtest.reports.run_file import RUN_FILE, write_run

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from pages.generated import large_run

_TESTS, _NIGHTS, _DAY = 50_000, 100, 86_400
_REPEATS = 11
_SYSTEM = {"Machine": "node, Linux 6.8", "GPUs": "8 x amd gfx942"}


def measure(scratch: Path) -> Iterator[Figure]:
    run = replace(large_run(_TESTS), system=_SYSTEM, origin=Origin("f" * 40, "main"))
    longer = (
        replace(r, attempts=(replace(r.attempts[0], seconds=20 * r.seconds),)) for r in run.results
    )
    run = replace(run, results=tuple(longer))  # Short tests would spare `slower` its work.
    write_run(scratch / RUN_FILE, run)
    (last,) = nights_of(run)
    chance = random.Random(1)
    for age in range(_NIGHTS - 1, 0, -1):
        with open_store(scratch / "99", write=True) as store:
            add(store, _varied(last, age, chance))
        if age == _NIGHTS - 9:
            shutil.copytree(scratch / "99", scratch / "9")

    def load() -> None:
        with open(scratch / RUN_FILE, encoding="utf-8") as file:
            json.load(file)

    def history(folder: Path, *words: str) -> None:
        environ = {"ROCMTEST_RESULTS_DIR": str(folder), "BENCHMARK_DB_URL": ""}
        environ |= {"BENCHMARK_DB_FALLBACK_URL": "", "ROCMTEST_EXTENDED_CONFIG": str(scratch)}
        ended = CliRunner().invoke(cli, ["history", *words], env=environ)
        assert ended.exit_code == 0, ended.output

    def copies(nights: str, use: str) -> list[Path]:
        """Each repeat needs a history that lacks the night."""
        return [shutil.copytree(scratch / nights, scratch / f"{use}{n}") for n in range(_REPEATS)]

    def store_in(folders: list[Path]) -> None:
        with open_store(folders.pop(), write=True) as store:
            add(store, last)

    # Reading the run costs the same on both nights, and would only hide a difference.
    stores = (functools.partial(store_in, copies(n, f"store-{n}-")) for n in ("9", "99"))
    tenth, hundredth = side_by_side(*stores, repeats=_REPEATS)
    # The tenth that is allowed is the noise of the measurement.
    yield Figure(
        "storing night 100, over night 10", hundredth / tenth, 1.1, detail=f"{tenth:.2f} s"
    )
    folders = copies("99", "add-")
    full = folders[-1]
    loading, adding = side_by_side(
        load, lambda: history(folders.pop(), "add", str(scratch / RUN_FILE)), repeats=3
    )
    detail = f"{adding:.2f} s, {loading:.2f} s"
    yield Figure("adding night 100, over json.load of it", adding / loading, 5, detail=detail)
    size = (full / FILE_NAME).stat().st_size
    yield Figure("bytes for each result", size / _TESTS / _NIGHTS, 30, detail=f"{size:,}")
    for question in ("failing", "flaky", "slower", "show", "matrix"):
        if question == "matrix":  # It needs a second place, which has its own 100 nights.
            with open_store(full, write=True) as store:
                for age in range(_NIGHTS):
                    other = replace(_varied(last, age, chance), key=f"other {age}")
                    add(store, replace(other, place=Place("gfx90a", "linux")))
        words = (question, last.names[7]) if question == "show" else (question,)
        loading, asking = side_by_side(load, functools.partial(history, full, *words), repeats=3)
        yield Figure(f"{question}, over json.load", asking / loading, 10, detail=f"{asking:.2f} s")


def _varied(night: Night, age: int, chance: random.Random) -> Night:
    """Every time has 20% noise, and one test in a hundred is flaky."""
    states = list(night.states)
    for at in range(0, _TESTS, 100):
        states[at] = "f" if chance.random() < 0.1 else states[at]
    failed = (name for name, state in zip(night.names, states, strict=True) if state == "f")
    return replace(
        night,
        key=str(age),
        alias="",
        started=night.started - age * _DAY,
        origin=Origin(f"{age:040}", "main"),
        states="".join(states),
        seconds=[each * math.exp(chance.gauss(0, 0.2)) for each in night.seconds],
        messages={**night.messages, **{name: f"{name} gave {chance.random()}" for name in failed}},
    )
