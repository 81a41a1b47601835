"""Adapts a CTest test that runs whole to a job of TheRock."""

import argparse
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rocmtest.config.tiers import architecture_in
from rocmtest.kinds.base import Group
from rocmtest.kinds.ctest.cases import has_own_way_to_run, only_case_of
from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.expressions import PASS
from rocmtest.kinds.ctest.frameworks import is_googletest
from rocmtest.kinds.ctest.reach import reach_of
from rocmtest.kinds.ctest.running import Launch
from rocmtest.kinds.gtest.filters import filter_in
from rocmtest.model import Outcome, TestSpec, Verdict
from rocmtest.process.conventions import program_at

#: With one of these properties, a test cannot be divided into parts.
_NEED_THE_WHOLE_PROGRAM = (PASS, "WILL_FAIL", "DEPENDS", "FIXTURES_REQUIRED", "FIXTURES_CLEANUP")
_PART = re.compile(r"::part \d+ of (\d{1,4})$")
_SCRIPT = re.compile(r"\.(sh|bash|py|cmd|bat)$")
_LARGEST_SCRIPT = 1 << 20


def with_deliberate_skip(spec: TestSpec) -> TestSpec:
    """Marks a suite that a ROCm library turns off for one architecture, by DISABLED or by `-*`."""
    entry: Entry = spec.payload.entry
    excluded = (filter_in(entry.command) or "").partition("-")[2].split(":")
    if (arch := architecture_in(spec.labels)) and (
        entry.properties.get("DISABLED") or "*" in excluded
    ):
        reason = f"disabled on purpose for {arch}"
        return replace(spec, verdict=Verdict(Outcome.SKIPPED, reason, disabled_here=True))
    return spec


def in_parts(spec: TestSpec, options: argparse.Namespace) -> TestSpec | Group:
    """Divides a suite that a script starts into one test for each shard, by GoogleTest's sharding.

    The id of a part selects that part even in a run that has no shards.
    """
    named = (int(found[1]) for found in map(_PART.search, options.paths) if found)
    count = options.own_shard[1] if options.own_shard else next(named, 1)
    launch: Launch = spec.payload
    if count < 2 or spec.verdict or spec.batch_key or launch.has_followers:
        return spec
    if only_case_of(launch.entry) or not _is_driven_suite(launch.entry):
        return spec

    def part(index: int) -> TestSpec:
        entry, name = launch.entry, f"part {index + 1} of {count}"
        shard = [f"GTEST_TOTAL_SHARDS={count}", f"GTEST_SHARD_INDEX={index}"]
        properties = {**entry.properties, "ENVIRONMENT": [*entry.words("ENVIRONMENT"), *shard]}
        payload = launch._replace(entry=replace(entry, properties=properties))
        needs = spec.needs._replace(locks=(*spec.needs.locks, spec.name))  # They share a folder.
        return replace(
            spec, name=name, title=f"{spec.title} ({name})", payload=payload, needs=needs
        )

    return Group(spec.name, lambda: map(part, range(count)))


def _is_driven_suite(entry: Entry) -> bool:
    if not entry.command or any(map(entry.properties.get, _NEED_THE_WHOLE_PROGRAM)):
        return False
    if has_own_way_to_run(entry) or is_googletest(os.path.join(entry.cwd, entry.command[0])):
        return False
    if any(map(is_googletest, reach_of(entry, entry.command).programs)):
        return True
    scripts = [Path(entry.cwd, word) for word in entry.command if _SCRIPT.search(word)]
    scripts = [script for script in scripts if os.path.isfile(script)]
    # ROCm's parser ends the name of a category's test with _suite. The name is needed, since
    # rocBLAS's driver computes the paths of its programs.
    return bool(scripts) and (
        entry.name.endswith("_suite")
        or any(is_googletest(path) for each in scripts for path in _programs_named(each, entry))
    )


def _programs_named(script: Path, entry: Entry) -> Iterator[str]:
    with script.open(encoding="utf-8", errors="replace") as file:
        words = set(re.findall(r"[\w+-][\w.+-]*", file.read(_LARGEST_SCRIPT)))
    for folder in {script.parent, script.parent / "..", Path(entry.cwd), Path(entry.cwd, "..")}:
        yield from filter(None, (program_at(os.path.join(folder, word)) for word in words))
