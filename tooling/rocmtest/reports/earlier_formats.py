"""Works out the fields that format 4 of results.json added, from what earlier formats have."""

import re
from collections.abc import Mapping

from rocmtest.model import CRASH, TIMEOUT, Outcome, Result
from rocmtest.model.excusing import XPASS
from rocmtest.model.scope import ORDINARY_FAILURE, UNEXPECTED_PASS, Scope
from rocmtest.reports.machines import gpus_in, systems_in

#: Earlier releases began a message with these if the test itself had not failed.
_NOT_ITS_OWN = ("--require ", "it failed, and was then skipped on the rerun")
#: Only the message says that a worker died, and format 1 has no other record of any ending.
_TIMED_OUT = re.compile(r" timed out after [\d.]+ s")
_CRASHED = re.compile(r"^worker '\w+' crashed while running | was killed by SIG")
#: A shell reports that its child died of a signal with one of these.
_OF_SIGNALS = range(129, 193)
_BETWEEN_MACHINES = re.compile(r"; (?=\d+ x |no )")


def ending_of(result: Result) -> str:
    if result.outcome is not Outcome.FAILED or result.message.startswith(_NOT_ITS_OWN):
        return ""
    if result.message.startswith(XPASS):
        return UNEXPECTED_PASS
    if result.timed_out or _TIMED_OUT.search(result.message):
        return TIMEOUT
    if result.signal or result.exit_code in _OF_SIGNALS or _CRASHED.search(result.message):
        return CRASH
    return ORDINARY_FAILURE if result.attempts else ""


def scope_of(system: Mapping[str, str]) -> Scope | None:
    """Returns None for a merge of different machines.

    The versions of ROCm and of the emulator were not recorded. Neither was whether the run left
    tests out, so it never proves that a test is gone.
    """
    machines = _BETWEEN_MACHINES.split(system.get("GPUs", ""))
    kinds = {frozenset(gpus_in({**system, "GPUs": each})) for each in machines}
    if len(kinds) != 1 or len(systems := systems_in(system)) != 1:
        return None
    (gpus,) = kinds
    archs = tuple(sorted({gpu.arch for gpu in gpus})) or ("host",)
    emulator = () if any(gpu.is_emulated for gpu in gpus) else None
    return Scope(archs, systems[0], rocm=None, emulator=emulator, is_whole=False)
