"""Fails a test in whose program the emulator's own detector has found a race."""

from collections.abc import Sequence

from rocmtest.engine.sandbox import Sandbox
from rocmtest.model import Outcome, Verdict
from rocmtest.process import Finished
from rocmtest.run.context import Context

#: This variable turns the detector on.
FIND_RACES = "RJ_RACE"


def race_in(context: Context, programs: Sequence[Finished]) -> str:
    """Returns the first race that the emulator printed. The emulator lets such a program pass."""
    emulator = context.machine.emulator
    is_looking = emulator is not None and emulator.variables.get(FIND_RACES) == "1"
    found = (each.log.search(r"RACE type=\w+ .*") for each in (programs if is_looking else ()))
    return next((f"the emulator found a race: {each[0]}" for each in found if each), "")


def with_races(context: Context, sandbox: Sandbox, verdict: Verdict) -> Verdict:
    race = verdict.outcome is Outcome.PASSED and race_in(context, sandbox.finished)
    return Verdict(Outcome.FAILED, race) if race else verdict
