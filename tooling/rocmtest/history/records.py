"""The records of a run with --extended. There is one for each score or functional check."""

import glob
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rocmtest.model import Origin, Outcome
from rocmtest.process.secrets import shell_word

#: A record's reason starts with this if its score has a baseline and was not printed.
VANISHED = "vanished"
#: The reason of a score that is out of its bounds has one of these before the bound.
BELOW_MINIMUM, ABOVE_MAXIMUM = "is below its minimum of", "is above its maximum of"
#: In a reason, this text comes before the command that accepts the result.
IF_INTENDED = "If it is intended: "
SHORT_COMMIT = 12
#: A benchmark may be this many percent worse than its baseline.
DEFAULT_THRESHOLD = 5.0
#: Scores must lie between these, so that the sum and the ratio of two are finite.
SMALLEST_SCORE, LARGEST_SCORE = 1e-30, 1e30
#: How the history, the result files, the uploads and the tables spell an outcome. Worst first.
WORDS = {
    Outcome.FAILED: "FAIL",
    Outcome.ERROR: "ERROR",
    Outcome.UNKNOWN: "UNKNOWN",
    Outcome.PASSED: "PASS",
    Outcome.SKIPPED: "SKIP",
}
OUTCOMES = {word: outcome for outcome, word in WORDS.items()}


def worst_first(outcome: Outcome) -> int:
    """Returns a key that sorts the worst outcome first."""
    return list(WORDS).index(outcome)


class Series(NamedTuple):
    """The identity of a score. Scores are compared only if all these fields are equal."""

    test: str
    subtest: str
    #: The arguments that define the case.
    case: str
    hardware: str
    unit: str = ""
    #: H when higher is better, L when lower is.
    flag: str = ""

    @property
    def name(self) -> str:
        return f"{self.test}/{self.subtest}"

    @property
    def programs(self) -> list[str]:
        """Lists the possible names of its program, with which the score's own name starts."""
        if self.test == "rocfft" and self.flag:  # These have TheRock's names, such as NAME_time.
            return [self.subtest.rpartition("_")[0]]
        parts = self.subtest.split("/")
        return ["/".join(parts[:length]) for length in range(1, len(parts))]


@dataclass(frozen=True)
class Record:
    series: Series
    #: "benchmark" or "functional".
    kind: str
    status: Outcome
    reason: str = ""
    #: The median of the samples. None for a functional test, or a tool that gave no result.
    score: float | None = None
    samples: tuple[float, ...] = ()
    lkg: float | None = None
    started: float = 0.0
    seconds: float = 0.0
    log: str = ""
    #: These are further fields for the result file, such as `ngpu` or `command`.
    extras: Mapping[str, Any] = field(default_factory=dict)

    @property
    def word(self) -> str:
        """Its status as it is stored and printed."""
        return WORDS[self.status]

    @property
    def change(self) -> float | None:
        if self.score is None or not self.lkg:
            return None
        return percent_better(self.score, self.lkg, self.series.flag)

    @property
    def has_vanished(self) -> bool:
        """Whether its program ran, and did not print this score."""
        return self.reason.startswith(f"{VANISHED}:")

    @property
    def has_crashed(self) -> bool:
        """Whether its program failed in any way that leaves no score."""
        return self.status.is_bad and self.score is None and not self.has_vanished

    @property
    def can_be_accepted(self) -> bool:
        """A score within its bounds can be accepted, and so can the absence of a score."""
        is_outside = BELOW_MINIMUM in self.reason or ABOVE_MAXIMUM in self.reason
        return self.has_vanished or (bool(self.score) and not is_outside)

    def to_plain(self) -> dict[str, Any]:
        """Converts the record to built-in types, for JSON and for xdist."""
        plain = {"series": list(self.series), "status": self.word}
        return {**vars(self), **plain, "extras": dict(self.extras)}

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "Record":
        typed: dict[str, Any] = {
            "series": Series(*plain["series"]),
            "status": OUTCOMES[plain["status"]],
            "samples": tuple(plain["samples"]),
        }
        return cls(**{**plain, **typed})


@dataclass(frozen=True)
class Scorecard:
    """The records of one run."""

    #: The run's id.
    id: str
    started: float
    #: This is ARTIFACT_RUN_ID, which names the CI run that built what was tested.
    artifact_run_id: str
    #: The versions of ROCm, the driver, the firmware and so on, by name.
    software: Mapping[str, str]
    records: tuple[Record, ...]
    origin: Origin = field(default_factory=Origin)
    #: False while some of its tests have no result: it is running, or was killed or stopped.
    complete: bool = True
    #: Whether the run tested a pull request or another branch, and so changes no baseline.
    aside: bool = False


def accept_arguments(series: Series, run: str) -> str:
    return _arguments(series, "--run", run)


def gone_arguments(series: Series) -> str:
    return _arguments(series, "--gone")


def _arguments(series: Series, *options: str) -> str:
    """Returns arguments for `bench accept`, which takes names as globs."""
    name = glob.escape(series.name)
    words = [*options, "--", name] if name.startswith("-") else [name, *options]
    return " ".join(map(shell_word, words))


def origin_words(origin: Origin) -> str:
    """Returns a text such as `commit 1a2b3c4d5e6f, branch main`."""
    labels = ("commit", "branch", "CI run", "build")
    values = (origin.commit[:SHORT_COMMIT], origin.branch, origin.ci_run, origin.build)
    return ", ".join(f"{label} {v}" for label, v in zip(labels, values, strict=True) if v)


def percent_better(score: float, baseline: float, flag: str) -> float:
    gain = score - baseline if flag == "H" else baseline - score
    # Rounded, so that a loss of exactly the threshold is not pushed over it by binary fractions.
    return round(100 * gain / baseline, 9)


def software_changes(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [
        f"{name} {before.get(name, 'unknown')} -> {now.get(name, 'unknown')}"
        for name in {**before, **now}
        if before.get(name) != now.get(name)
    ]
