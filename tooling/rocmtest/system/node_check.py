"""Judges the machine itself in a run on each GPU: by its error counters, its log and its use."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rocmtest.config.settings import Settings
from rocmtest.model import Outcome, Result, naming, split_pinned
from rocmtest.system import counters
from rocmtest.system.driver_watch import DriverWatch
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.system.links import on_fabric
from rocmtest.system.vendors import vendor_of

ALLOW_UNREAD_COUNTERS = "--allow-unread-counters"
ALLOW_UNREAD_LOG = "--allow-unread-kernel-log"
#: Two cards may share a bridge beside a third that has none.
_JOINED_BY_A_BRIDGE = 2


class Strictness(NamedTuple):
    #: The run is an acceptance test of the node, which needs evidence of health and no past errors.
    accepting: bool = False
    allow_unread_counters: bool = False
    allow_unread_log: bool = False


class NodeCheck:
    """Make it before the first test, and call `finish` after the last. Both add to its lists."""

    def __init__(
        self,
        gpus: Sequence[Gpu],
        labels: Sequence[str],
        settings: Settings,
        driver: DriverWatch,
        strictness: Strictness,
    ) -> None:
        """`labels` are those of the run's devices, which may be declared and not among `gpus`."""
        self._labels, self._settings = labels, settings
        self._driver, self._strictness = driver, strictness
        #: Any of these fails the run.
        self.faults: list[str] = []
        self.warnings: list[str] = []
        self._counts = {gpu: counters.read_counters(gpu, settings) for gpu in gpus}
        self._on_fabric = on_fabric(gpus, settings)
        #: These findings fail the acceptance of a node. In other runs they are only warnings.
        self._refusals = self.faults if strictness.accepting else self.warnings
        self._note_standing_errors()
        self._note_lost_links()
        self._note_unread_counters()
        self._unread_log = ""
        self._note_unread_log()
        for line in driver.fatal_lines(past=True):
            self._refusals.append(
                f"The GPU's driver logged a fatal fault before the run: {line} "
                "(after a repair, reboot or run `dmesg --clear`)"
            )

    def finish(self, results: Sequence[Result]) -> None:
        self.faults += _untested(results, has_devices=bool(self._labels))
        for gpu, before in self._counts.items():
            after = counters.read_counters(gpu, self._settings) if before else {}
            self.faults += (f"GPU {gpu.label}: {rise}" for rise in counters.rises(before, after))
        self._driver.catch_up()
        self._note_unread_log()
        for line in self._driver.fatal_lines():
            self.faults.append(f"The GPU's driver logged a fatal fault: {line}")

    def _note_standing_errors(self) -> None:
        for gpu, counts in self._counts.items():
            for notes, grave in ((self.faults, True), (self.warnings, False)):
                own = [(c.name, n) for c, n in counts.items() if n and c.is_uncorrected == grave]
                if own:
                    notes.append(
                        f"GPU {gpu.label} had {'uncorrected' if grave else 'corrected'} errors "
                        f"before the run: {', '.join(f'{name}: {n}' for name, n in own)}"
                    )

    def _note_lost_links(self) -> None:
        """Links are compared only with those of their kind, so these would not be outliers."""
        models = {gpu: vendor_of(gpu.platform).model(gpu) for gpu in self._counts}
        for gpu, model in models.items():
            joined = sum(models[other] == model for other in self._on_fabric)
            if gpu not in self._on_fabric and joined > _JOINED_BY_A_BRIDGE:
                self._refusals.append(
                    f"GPU {gpu.label} has no XGMI or NVLink, though {joined} of its model have"
                )

    def _note_unread_counters(self) -> None:
        read = {gpu.label: counters.kinds_read(counts) for gpu, counts in self._counts.items()}
        expected = {
            counters.ECC: self._labels,
            counters.LINK: self._labels,
            counters.NVLINK: [g.label for g in self._on_fabric if g.platform is Platform.NVIDIA],
        }
        for kind, labels in expected.items():
            if unread := [label for label in labels if kind not in read.get(label, ())]:
                text = f"The {kind} error counters of GPU {', '.join(unread)} cannot be read"
                self._lack(text, ALLOW_UNREAD_COUNTERS, self._strictness.allow_unread_counters)

    def _note_unread_log(self) -> None:
        if self._driver.unread != self._unread_log:
            self._unread_log = self._driver.unread
            self._lack(self._unread_log, ALLOW_UNREAD_LOG, self._strictness.allow_unread_log)

    def _lack(self, text: str, flag: str, is_allowed: bool) -> None:
        if self._strictness.accepting and not is_allowed:
            self.faults.append(f"{text}; {flag} accepts the node without that evidence")
        else:
            self.warnings.append(text)


def _untested(results: Sequence[Result], has_devices: bool) -> Iterator[str]:
    ran = [result for result in results if result.outcome is not Outcome.SKIPPED]
    used = {label for result in ran for each in result.attempts for label in each.devices}
    if has_devices and not used:
        yield "--each-gpu: no test held a GPU; --gpus 1 gives one to tests that ask for none"
    elsewhere = {split_pinned(result.id)[0] for result in ran}
    skipped = (r for r in results if r.outcome is Outcome.SKIPPED and not r.is_excused)
    odd = [
        r.id
        for r in skipped
        if len(split_pinned(r.id)[1]) == 1 and split_pinned(r.id)[0] in elsewhere
    ]
    yield from naming("--each-gpu: these tests were skipped, though they ran on other devices", odd)
