"""96 small and 8 large tests on 8 GPUs, against ctest with the same resource file.

The tests sleep, and a script stands in for nvidia-smi, so this measures the scheduling alone.
"""

import json
import random
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from commands import ROCMTEST, command
from measure import Figure, side_by_side

_GPUS, _AT_ONCE, _SMALL_SLOTS = 8, 48, 20
_NVIDIA_SMI = f"""#!/bin/sh
case "$*" in *memory.total*) ;; *) exit 0 ;; esac
echo 'index, name, uuid, pci.bus_id, memory.total [MiB], compute_cap'
for n in $(seq 0 {_GPUS - 1}); do echo "$n, H100, GPU-$n, 00000000:1$n:00.0, 81920 MiB, 9.0"; done
"""
_BY_MEMORY = '[[tests]]\nmatch = "::small*"\ngpu_memory = "16GiB"\n'


def measure(scratch: Path) -> Iterator[Figure]:
    chance = random.Random(1)
    tests = [(f"small{n}", _SMALL_SLOTS, chance.uniform(0.5, 1.5)) for n in range(96)]
    tests += [(f"large{n}", 100, chance.uniform(4, 6)) for n in range(8)]
    chance.shuffle(tests)
    _write_tree(scratch, tests)
    run = [*ROCMTEST, "run", "--ctest=tree", f"-n{_AT_ONCE}"]
    path = f'PATH="{scratch / "bin"}:$PATH" exec "$@"'
    file = "--resource-spec-file", scratch / "gpus.json"
    by_slots = command("sh", "-c", path, "sh", *run, *file, "--output-dir=out", cwd=scratch)
    by_memory = command("sh", "-c", path, "sh", *run, "--test-config=memory.toml", cwd=scratch)
    ctest = command("ctest", "--test-dir", "tree", f"-j{_AT_ONCE}", *file, cwd=scratch)

    def afresh(action: Callable[[], None]) -> Callable[[], None]:
        def forget_and_run() -> None:
            for durations in ("cache", "tree/Testing"):
                shutil.rmtree(scratch / durations, ignore_errors=True)
            action()

        return forget_and_run

    slots_of = {name: slots for name, slots, _ in tests}
    bound = sum(slots * seconds for _, slots, seconds in tests) / 100 / _GPUS
    for case, prepared in (("first run", afresh), ("known durations", lambda action: action)):
        actions = map(prepared, (ctest, by_memory, by_slots))
        theirs, memory, slots = side_by_side(*actions, repeats=2, clock=time.monotonic)
        for how, ours in (("slots", slots), ("gpu_memory", memory)):
            detail = f"{ours:.2f} s and {theirs:.2f} s; the bound is {bound:.2f} s"
            yield Figure(f"{case}, by {how} / ctest", ours / theirs, at_most=1.0, detail=detail)
        results = json.loads((scratch / "out/results.json").read_text())["results"]
        spans = [(result["attempts"][0], slots_of[result["title"]]) for result in results]
        first = min(each["start"] for each, _ in spans)
        last = max(each["start"] + each["seconds"] for each, _ in spans)
        yield Figure(f"{case}, by slots, first start to last end / ctest", (last - first) / theirs)
        yield Figure(f"{case}, most slots in use on a device", _fullest(spans), at_most=100)


def _write_tree(folder: Path, tests: list[tuple[str, int, float]]) -> None:
    gpus = [{"id": str(number), "slots": 100} for number in range(_GPUS)]
    files = {
        "tree/CTestTestfile.cmake": "".join(
            f"add_test({name} sleep {seconds:.3f})\n"
            f"set_tests_properties({name} PROPERTIES RESOURCE_GROUPS gpus:{slots})\n"
            for name, slots, seconds in tests
        ),
        "gpus.json": json.dumps({"version": {"major": 1, "minor": 0}, "local": [{"gpus": gpus}]}),
        "memory.toml": _BY_MEMORY,
        "bin/nvidia-smi": _NVIDIA_SMI,
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    (folder / "bin/nvidia-smi").chmod(0o755)


def _fullest(spans: Sequence[tuple[Mapping[str, Any], int]]) -> int:
    """Each is an attempt and its slots."""

    def in_use_at_start_of(one: Mapping[str, Any]) -> int:
        same = (pair for pair in spans if pair[0]["devices"] == one["devices"])
        return sum(n for each, n in same if 0 <= one["start"] - each["start"] < each["seconds"])

    return max(in_use_at_start_of(each) for each, _ in spans)
