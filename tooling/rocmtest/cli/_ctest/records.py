"""Describes a result in CTest's terms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.request import Place
from rocmtest.model import Outcome, Result, own_name

PASSED, SKIPPED, DISABLED, NOT_RUN = "Passed", "Skipped", "Disabled", "Not Run"
_SIGNALS = {
    **dict.fromkeys(["SIGSEGV", "0xC0000005", "0xC00000FD"], "SEGFAULT"),
    **dict.fromkeys(["SIGILL", "0xC000001D"], "ILLEGAL"),
    **dict.fromkeys(["SIGFPE", "0xC0000094"], "NUMERICAL"),
    "SIGINT": "INTERRUPT",
    "SIGABRT": "Subprocess aborted",
    "SIGKILL": "Subprocess killed",
    "SIGTERM": "Subprocess terminated",
    "SIGBUS": "Bus error",
}
_MEASUREMENT = re.compile(r"<((?:CTest|Dart)Measurement(?:File)?)\b[^<]*</\1>")
_TAG = re.compile(r"<CTest(Label|Details)>(.*)</CTest\1>")


@dataclass(frozen=True)
class Record:
    result: Result
    #: This is None for a fault of the whole run.
    place: Place | None = None
    command: str = ""
    #: This is cut to the size that the XML files may hold.
    output: str = ""
    #: The test printed these for CDash: measurements as XML, more labels, and a status of its own.
    measurements: Sequence[str] = ()
    printed_labels: Sequence[str] = ()
    details: str = ""

    @property
    def number(self) -> int:
        return self.place.number if self.place else 0

    @property
    def entry(self) -> Entry | None:
        return self.place.entry if self.place else None

    @property
    def name(self) -> str:
        return name_of(self.result.id, self.place)

    @property
    def labels(self) -> list[str]:
        return sorted({*(self.entry.words("LABELS") if self.entry else ()), *self.printed_labels})

    @property
    def processors(self) -> int:
        return int(self.entry.properties.get("PROCESSORS", 1)) if self.entry else 1

    @property
    def seconds(self) -> float:
        return self.result.attempts[-1].seconds if self.result.attempts else 0.0

    @property
    def has_failed(self) -> bool:
        return self.result.outcome.is_bad

    @property
    def status(self) -> str:
        """Returns the status as CTest's closing lists show it. A known failure counts as a skip."""
        result = self.result
        if result.outcome is Outcome.PASSED:
            return PASSED
        if not self.has_failed:
            return DISABLED if self.entry and self.entry.properties.get("DISABLED") else SKIPPED
        if result.timed_out:
            return "Timeout"
        if result.signal:
            return _SIGNALS.get(result.signal, result.signal)
        is_refused = result.outcome is Outcome.ERROR and not result.was_interrupted
        return NOT_RUN if is_refused else "Failed"

    @property
    def explanation(self) -> str:
        """Returns what we know about a failure, apart from its output."""
        result = self.result
        return "\n\n".join(filter(None, [result.details or result.message, result.stack]))


def name_in_id(test: str) -> str:
    """Returns the part of an id that names the CTest test, without any case."""
    return test.partition("::")[2].partition("::")[0]


def name_of(test: str, place: Place | None) -> str:
    """Returns CTest's name for a test, without the number that tells a repeated name apart."""
    name = own_name(test)
    is_twin = place and re.fullmatch(r" \(\d+\)", name.removeprefix(place.entry.name))
    return place.entry.name if place and is_twin else name


def for_cdash(text: str) -> tuple[str, list[str], list[str], str]:
    """Divides an output into its plain text, its measurements, its labels and its details."""
    if "<CTest" not in text and "<Dart" not in text:
        return text, [], [], ""
    lines = [(line, _TAG.search(line)) for line in text.split("\n")]
    tags = [(found[1], found[2]) for _, found in lines if found]
    plain = "\n".join(line for line, found in lines if not found)
    measurements = [found[0] for found in _MEASUREMENT.finditer(plain)]
    labels = [value for tag, value in tags if tag == "Label"]
    return _MEASUREMENT.sub("", plain), measurements, labels, dict(tags).get("Details", "")
