"""Converts a rocmtest run into nights."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import PureWindowsPath

from rocmtest.history.nights import night
from rocmtest.history.nights.night import UNKNOWN, Cell, Night, Place, columns, digest, put
from rocmtest.model import Outcome, Result, Run, own_name
from rocmtest.model.scope import UNEXPECTED_PASS
from rocmtest.model.unfinished import is_unfinished
from rocmtest.text import readable

_STATES = {
    Outcome.FAILED: night.FAILED,
    Outcome.ERROR: night.ERROR,
    Outcome.SKIPPED: night.SKIPPED,
    Outcome.XFAILED: night.XFAILED,
    Outcome.QUARANTINED: night.QUARANTINED,
}
#: A JUnit file in CTest's form has its `junit_key` under this name.
KEY_PROPERTY = "rocmtest.run"
#: Such a file has the faults of a run as a test of this name.
WHOLE_RUN = "the run as a whole"
#: The message of a test that passed in spite of its `xfail` starts with this, as in pytest.
XPASS = "[XPASS(strict)]"
_NO_RESULT = Cell(night.NO_RESULT)
_GPU = re.compile(r"\d+ x (emulated )?\w+ (\w+)(?: \((.*?)\)(?=[,;] \d+ x |; no |$))?")
_SYSTEM = re.compile(r", (Linux|Windows|Darwin)\b")


def name_of(test: str) -> str:
    """Returns the test's own name, which is also its name in the JUnit file of its own tool."""
    name = own_name(test)
    return name if name.isascii() else readable(name)


def place_of(system: Mapping[str, str]) -> Place:
    """Reads the architecture and the OS from `Run.system`, which runs of every release have."""
    built_for = system.get("Built for", "")
    found = _GPU.findall(system.get("GPUs", ""))
    used = [gpu for gpu in found if gpu[1] in re.findall(r"\w+", built_for)]
    used = used or [gpu for gpu in found if not gpu[2].endswith("integrated")]
    archs = sorted({arch + ("-emulated" if emulated else "") for emulated, arch, _ in used})
    arch = "+".join(archs) if archs and built_for != "host" else "host"
    if wrapper := system.get("Wrapper", "").split():  # It changes both outcomes and durations.
        arch += "-" + PureWindowsPath(wrapper[0].strip("'\";")).stem
    systems = sorted(set(_SYSTEM.findall(system.get("Machine", ""))))
    return Place(
        readable(arch) if "GPUs" in system else UNKNOWN, "+".join(systems).lower() or UNKNOWN
    )


def junit_key(started: float, seconds: float) -> str:
    """Identifies a run by the start and the duration that its JUnit file has too."""
    return digest("junit", int(started), f"{seconds:.3f}")


def nights_of(run: Run) -> list[Night]:
    """Returns one night for each shard, so that a shard that was stored before is recognised."""
    parts = defaultdict(list)
    for result in run.results:
        parts[result.part].append(result)
    about = junit_key(run.started, run.seconds), place_of(run.system), run.started, run.origin
    nights: list[Night] = []
    selected = set(run.selected)
    is_part = bool(run.shard) or len(parts) > 1
    # A rerun may become a stored run of its own, which the shards after it would join.
    for _, results in sorted(parts.items(), key=lambda part: "rerun" in part[0]):
        cells: dict[str, Cell] = {}
        for result in results:
            put(cells, name_of(result.id), cell_of(result))
        if not nights:
            for test in sorted(selected.union(run.not_started) - {r.id for r in results}):
                cells.setdefault(name_of(test), _NO_RESULT)
        made = Night(_key(run, results, selected), *about, *columns(cells), run.deselected, is_part)
        nights += [made] if made.size else []
    return nights


def _key(run: Run, results: Sequence[Result], selected: Collection[str]) -> str:
    """Identifies a shard by when and where its last good test began, which no merge changes.

    A merge moves failures to the part of their rerun, and puts that rerun's attempts last.
    """
    own = [r for r in results if r.attempts and (r.id in selected or not selected)]
    own = [r for r in own if not r.outcome.is_bad] or own
    starts = [(r.attempts[-1].start, r.id, r.attempts[-1].host) for r in own]
    return digest(run.origin.commit, max(starts) if starts else (run.started, results[0].id))


def cell_of(result: Result) -> Cell:
    attempts, outcome = result.attempts, result.outcome
    seconds = attempts[-1].seconds if attempts else 0.0
    if outcome is Outcome.PASSED:
        if len(attempts) > 1:
            return Cell(night.PASSED_ON_RERUN, seconds, readable(attempts[0].message))
        return Cell(night.PASSED, seconds)
    if is_unfinished(result):
        return _NO_RESULT
    is_mixed = outcome.is_bad and 0 < result.failures < result.runs
    if outcome is Outcome.FAILED and not is_mixed and _only_passed_unexpectedly(result):
        # The entry is out of date, and the test has ended as it would have without it.
        inside = {check.outcome for check in result.checks}
        known = next((o for o in (Outcome.QUARANTINED, Outcome.XFAILED) if o in inside), None)
        if known and result.ending != UNEXPECTED_PASS:
            return Cell(_STATES[known], seconds, readable(result.message))
        return unexpected_pass(seconds, [readable(each.message) for each in attempts[:-1]])
    state = night.FAILED_SOME_ROUNDS if is_mixed else _STATES[outcome]
    return Cell(state, seconds, readable(result.message))


def unexpected_pass(seconds: float, earlier: Sequence[str]) -> Cell:
    """`earlier` has the messages of the attempts before it, which may have been passes too."""
    failures = [message for message in earlier if not message.startswith(XPASS)]
    if failures:
        return Cell(night.PASSED_ON_RERUN, seconds, failures[0])
    return Cell(night.PASSED, seconds)


def _only_passed_unexpectedly(result: Result) -> bool:
    if result.message.startswith(f"{XPASS}:"):
        # These are cases of a whole program. Another fault would follow them, or be cut off.
        return "; " not in result.message and not result.message.endswith(" ...")
    return result.ending == UNEXPECTED_PASS or result.message.startswith(XPASS)
