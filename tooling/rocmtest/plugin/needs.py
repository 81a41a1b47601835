"""What a test's markers ask for."""

from collections.abc import Mapping

import pytest

from rocmtest.model import Needs

Marks = Mapping[str, pytest.Mark]


def marks_of(item: pytest.Item) -> Marks:
    """The closest of each name."""
    return {mark.name: mark for mark in reversed(list(item.iter_markers()))}


def needs_of(item: pytest.Item, marks: Marks) -> Needs:
    gpus = int("gpu" in marks)
    if several := marks.get("multi_gpu"):
        gpus = several.args[0] if several.args else several.kwargs.get("n", 2)
        if type(gpus) is not int or gpus < 1:
            raise pytest.UsageError(f"{item.nodeid}: multi_gpu takes a whole number from 1")
    return Needs(gpus, "heavy" in marks, "exclusive" in marks)


def markers_for(needs: Needs) -> list[str]:
    """Those from which `needs_of` gives these needs again, each NAME or NAME=NUMBER."""
    wanted = {"gpu": needs.gpus, f"multi_gpu={needs.gpus}": needs.gpus > 1}
    wanted |= {"heavy": needs.heavy, "exclusive": needs.exclusive}
    return [marker for marker, applies in wanted.items() if applies]


def timeout_of(marks: Marks) -> float | None:
    mark = marks.get("timeout")
    given = [*mark.args, *map(mark.kwargs.get, ("seconds", "timeout"))] if mark else []
    return next(map(float, filter(None, given)), None)
