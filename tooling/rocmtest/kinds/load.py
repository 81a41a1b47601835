"""A sustained load that checks its results, from suites/node/hipLoad.cpp."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from rocmtest.engine.sandbox import Sandbox
from rocmtest.errors import SchedulingError
from rocmtest.kinds.base import Inputs, Kind
from rocmtest.kinds.hit.verdict import judge
from rocmtest.model import Needs, Outcome, TestSpec, Verdict
from rocmtest.system.gpu import Platform
from rocmtest.workspace.outdated import why_unusable

_LONGEST_MINUTES = 7 * 24 * 60
#: The timeout allows this much more time, for the program's start and its last round.
_SPARE_SECONDS = 300.0
#: The load has only this many words if a CPU does the work.
_FEW_WORDS = 1 << 14


def _minutes(text: str) -> float:
    if not (text.replace(".", "", 1).isdecimal() and float(text) <= _LONGEST_MINUTES):
        raise argparse.ArgumentTypeError(f"must be a number from 0 to {_LONGEST_MINUTES}")
    return float(text)


class LoadKind(Kind):
    OPTIONS = {
        "--load-minutes": {
            "type": _minutes,
            "metavar": "N",
            "help": "Add a test that keeps a GPU and half of its memory busy for N minutes.",
        }
    }
    MARKERS = {"load": "the sustained load of --load-minutes"}

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        if inputs.options.load_minutes and not inputs.tree.bundled:
            raise SchedulingError(
                "the sustained load needs a build of rocmtest's own suites; "
                "to go without it, give 0 minutes"
            )

    def discover(self) -> Iterator[TestSpec]:
        if minutes := self.inputs.options.load_minutes:
            fault = why_unusable(self.inputs.tree.root, self._program)
            yield TestSpec(
                "sustained_load",
                "load",
                needs=Needs(gpus=1),
                markers=("load",),
                timeout=1.5 * 60 * minutes + _SPARE_SECONDS,
                verdict=Verdict(Outcome.FAILED, fault) if fault else None,
            )

    def run(self, spec: TestSpec, sandbox: Sandbox) -> Verdict:
        on_cpu = self.inputs.machine.emulator or self.inputs.tree.platform is Platform.HOST
        size = ["-N", str(_FEW_WORDS)] if on_cpu else []
        env = {"LOAD_SECONDS": f"{60 * self.inputs.options.load_minutes:f}"}
        return judge(sandbox.run([self._program, *size], env=env))

    @property
    def _program(self) -> Path:
        return self.inputs.tree.tests_dir / "node/hipLoad"
