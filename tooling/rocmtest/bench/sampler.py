"""Starts a case's program, and reads its scores."""

import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

from rocmtest.bench.case import OUTPUT_FILE, Case
from rocmtest.bench.output import ExecutionError, Measurement, ResultError, complaint
from rocmtest.history.records import SMALLEST_SCORE
from rocmtest.process import Finished, Log

_LARGEST_OUTPUT = 64 << 20


class Start(Protocol):
    def __call__(
        self, command: Sequence[str], *, env: Mapping[str, str], cwd: Path | None
    ) -> Finished: ...


@dataclass
class Sampler:
    folder: Path
    start: Start
    runs: list[Finished] = field(default_factory=list)

    def output(self, case: Case, names: Collection[str] = ()) -> tuple[Finished, str]:
        file = self.folder / f"scores-{len(self.runs) + 1}.json"
        finished = self.start(case.command_for(names, file), env=case.env, cwd=case.cwd)
        self.runs.append(finished)
        in_file = any(OUTPUT_FILE in word for word in case.command) and file.is_file()
        log = Log(file) if in_file and finished.ok else finished.log
        if log.path.stat().st_size > _LARGEST_OUTPUT:
            raise ExecutionError(f"it printed over {_LARGEST_OUTPUT >> 20} MiB")
        return finished, log.excerpt(_LARGEST_OUTPUT).replace("\r\n", "\n")

    def sample(self, case: Case, names: Collection[str] = ()) -> dict[str, Measurement]:
        assert case.parse
        finished, text = self.output(case, names)
        try:
            scores = _one_score_each(case.parse(text))
        except ExecutionError:
            if finished.ok:
                raise
        if not finished.ok:
            raise ExecutionError(ending_of(finished, text))
        if lost := [name for name in names if name not in scores]:
            raise ExecutionError(f"no result for {lost[0]} when it was measured again")
        if not scores:
            raise ExecutionError("no result: the output has no score")
        for each in scores.values():
            if each.flag not in ("H", "L"):
                raise ExecutionError(f"the flag of {each.name} is {each.flag!r}, not H or L")
            score = each.score or 0
            if score < SMALLEST_SCORE and not (score == 0 and case.zero_is_healthy):
                raise ResultError(f"wrong result: {each.name} is {score:g} {each.unit}")
        return scores


def _one_score_each(found: Sequence[Measurement]) -> dict[str, Measurement]:
    """Takes the median of each name's repetitions, or else the median that the tool printed."""
    by_name: dict[str, list[Measurement]] = {}
    for each in found:
        if not each.aggregate and each.score is not None:
            by_name.setdefault(each.name, []).append(each)
    for each in found:
        if each.aggregate == "median":
            by_name.setdefault(each.name.removesuffix("_median"), [each])
    return {
        name: replace(
            same[0], name=name, score=statistics.median(m.score_like(same[0]) for m in same)
        )
        for name, same in by_name.items()
    }


def ending_of(finished: Finished, text: str) -> str:
    return f"{Path(finished.program).name} {finished.ending}; {complaint(text)}"
