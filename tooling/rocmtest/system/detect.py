"""Asks every source about GPUs, and tells "there is none" from "something is broken"."""

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rocmtest import process
from rocmtest.config.settings import Settings
from rocmtest.system.gpu import Gpu, Platform, Probe, ProbeState
from rocmtest.system.pci import PciGpu, pci_gpus
from rocmtest.system.vendors import VENDORS, Vendor
from rocmtest.system.visibility import filters, visible

PROBE_SECONDS = 30.0
_NO_DRIVER = re.compile(
    r"ROCk module is NOT loaded|driver not (?:loaded|initialized)"
    r"|couldn't communicate with the NVIDIA driver|No devices were found",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Machine:
    #: The usable GPUs that the user left visible.
    gpus: tuple[Gpu, ...] = ()
    #: Usable GPUs that a *_VISIBLE_DEVICES variable hides.
    hidden: tuple[Gpu, ...] = ()
    probes: tuple[Probe, ...] = ()
    pci: tuple[PciGpu, ...] = ()
    #: Why there seems to be a GPU that cannot be used, or why we cannot tell.
    faults: tuple[str, ...] = ()

    @property
    def broken(self) -> bool:
        return bool(self.faults) and not self.gpus

    def gpus_of(self, platform: Platform) -> tuple[Gpu, ...]:
        return tuple(gpu for gpu in self.gpus if gpu.platform is platform)

    def __str__(self) -> str:
        kinds = [str(gpu) for gpu in self.gpus]
        if kinds:
            return ", ".join(f"{kinds.count(kind)} x {kind}" for kind in dict.fromkeys(kinds))
        if self.faults:
            return f"no usable GPU ({'; '.join(self.faults)})"
        return f"no visible GPU ({len(self.hidden)} hidden)" if self.hidden else "no GPU"


def detect(settings: Settings, *, thorough: bool = False, root: Path = Path("/")) -> Machine:
    """Unless `thorough`, a vendor's slow tools are asked only while the answer is incomplete."""
    asked: list[Probe] = []
    pci = pci_gpus(root)
    shown: list[Gpu] = []
    hidden: list[Gpu] = []
    faults: list[str] = []
    for platform, vendor in VENDORS.items():
        probes = _probe_vendor(vendor, settings, thorough, root)
        asked += probes
        found = _merge(probes)
        seen = visible(found, settings.environ)
        shown += seen
        hidden += [gpu for gpu in found if gpu.index not in {each.index for each in seen}]
        if not found:
            faults += _driver_faults(probes, [card for card in pci if card.platform is platform])
        elif not seen:
            faults += _mistyped_filters(platform, settings, len(found))
    return Machine(tuple(shown), tuple(hidden), tuple(asked), pci, tuple(faults))


def _probe_vendor(vendor: Vendor, settings: Settings, thorough: bool, root: Path) -> list[Probe]:
    probes = [vendor.probe_driver(root)] if vendor.probe_driver else []
    for command, parse in vendor.listings:
        if thorough or not any(gpu.arch for probe in probes for gpu in probe.gpus):
            probes.append(_probe_tool(command, parse, settings))
    return probes


def _probe_tool(command: list[str], parse: Callable[[str], list[Gpu]], settings: Settings) -> Probe:
    name = command[0]
    program = shutil.which(name, path=settings.search_path(settings.rocm_path / "bin"))
    if not program:
        return Probe(name, ProbeState.ABSENT)
    # rocminfo obeys these too; we want every device, and filter them once ourselves.
    env = {k: v for k, v in settings.environ.items() if not k.endswith("_VISIBLE_DEVICES")}
    try:
        finished, text = process.capture([program, *command[1:]], timeout=PROBE_SECONDS, env=env)
    except process.CannotStart as error:
        return Probe(name, ProbeState.FAILED, str(error))
    if finished.timed_out:
        return Probe(name, ProbeState.HUNG, finished.ending)
    said = " ".join(text.split())[:300]
    state = ProbeState.NO_DRIVER if _NO_DRIVER.search(text) else ProbeState.FAILED
    if not finished.ok:
        return Probe(name, state, f"{finished.ending}: {said}")
    try:
        return Probe(name, ProbeState.OK, gpus=tuple(parse(text)))
    except ValueError as error:
        return Probe(name, state, f"its output was not understood ({error}): {said}")


def _merge(probes: Sequence[Probe]) -> list[Gpu]:
    """The first list of GPUs, with its gaps filled from later ones."""
    if probes[0].state is ProbeState.FAILED:
        # amd-smi lists GPUs that this user cannot open; rocminfo would have to open them.
        probes = [probe for probe in probes if probe.source != "amd-smi"]
    lists = [probe.gpus for probe in probes if probe.gpus]
    merged = []
    for gpu in lists[0] if lists else ():
        for other in (other for later in lists[1:] for other in later):
            if other.bdf == gpu.bdf if other.bdf else other.device_id == gpu.device_id:
                gaps = {k: v for k, v in vars(other).items() if getattr(gpu, k) is None}
                gpu = replace(gpu, **gaps)
        merged.append(gpu)
    return merged


def _driver_faults(probes: Sequence[Probe], cards: Sequence[PciGpu]) -> Iterator[str]:
    for card in cards:
        driver = f"driver {card.driver}" if card.driver else "no driver bound"
        yield f"the PCI bus has an {card.platform} GPU at {card.bdf} ({driver}) that cannot be used"
    for probe in probes:
        unexplained = probe.state in (ProbeState.FAILED, ProbeState.HUNG)
        if unexplained or (cards and probe.state is ProbeState.NO_DRIVER):
            yield f"{probe.source}: {probe.detail}"


def _mistyped_filters(platform: Platform, settings: Settings, count: int) -> Iterator[str]:
    variables = filters(platform, settings.environ)
    # An empty value and -1 are the usual ways to hide every device on purpose.
    if not any(value.strip() in ("", "-1") for value in variables.values()):
        named = " with ".join(f"{name}={value}" for name, value in variables.items())
        yield f"{named} selects none of the {count} {platform} GPUs"
