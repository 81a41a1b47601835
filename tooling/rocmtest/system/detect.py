"""Asks every source about GPUs, and tells "there is none" from "something is broken"."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.process.conventions import WINDOWS
from rocmtest.system import amd
from rocmtest.system.driverless import remembering_probe
from rocmtest.system.emulator import Emulator, emulator_in
from rocmtest.system.gpu import Gpu, Platform, Probe, ProbeState, VendorGpus
from rocmtest.system.pci import PciGpu, pci_gpus
from rocmtest.system.probing import probe_tool
from rocmtest.system.vendors import VENDORS
from rocmtest.system.visibility import filters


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
    emulator: Emulator | None = None
    #: Whether one of the faults is a *_VISIBLE_DEVICES variable that selects no device.
    has_mistyped_filter: bool = False

    @property
    def broken(self) -> bool:
        return bool(self.faults) and not self.gpus

    @property
    def platform(self) -> Platform:
        """The platform of the GPU that is used by default."""
        return next((gpu.platform for gpu in self.gpus if not gpu.spare), Platform.HOST)

    def default_archs(self, platform: Platform, *, spare_too: bool = False) -> tuple[str, ...]:
        gpus = self.gpus_of(platform)
        wanted = [gpu for gpu in gpus if spare_too or not gpu.spare] or gpus
        return tuple({gpu.arch: None for gpu in wanted if gpu.arch})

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
    if emulator := emulator_in(settings.environ):
        return detect_emulated(emulator, settings)
    pci = () if WINDOWS else pci_gpus(root)
    ask = probe_tool if thorough or pci else remembering_probe(settings, root)
    found = {name: vendor.find(settings, thorough, root, ask) for name, vendor in VENDORS.items()}
    return _machine(found, pci, settings)


def detect_emulated(emulator: Emulator, settings: Settings) -> Machine:
    """Describes the emulated machine, which has none of the real GPUs."""
    from rocmtest.system.emulator_probe import probe_emulator

    emulator, probe = probe_emulator(emulator, settings)
    found = amd.as_the_runtime_sees([probe], probe.gpus, settings.environ)
    if emulator.is_ours:  # the user's filters are about real GPUs
        found = found._replace(visible=found.usable)
    return replace(_machine({Platform.AMD: found}, (), settings), emulator=emulator)


def _machine(
    found: dict[Platform, VendorGpus], pci: tuple[PciGpu, ...], settings: Settings
) -> Machine:
    shown: list[Gpu] = []
    hidden: list[Gpu] = []
    faults: list[str] = []
    mistyped: list[str] = []
    discrete = any(not gpu.integrated for each in found.values() for gpu in each.visible)
    for platform, (probes, usable, seen) in found.items():
        layers = VENDORS[platform].layers
        variables = filters(layers, settings.environ)
        # CUDA_VISIBLE_DEVICES may be meant for the other vendor's GPU.
        named = any(layer.variables[0] in variables for layer in layers)
        shown += [replace(gpu, spare=gpu.integrated and discrete and not named) for gpu in seen]
        whole = {gpu.index for gpu in seen}
        hidden += [g for g in usable if g not in seen and (g.is_slice or g.index not in whole)]
        if not usable:
            faults += _driver_faults(probes, [card for card in pci if card.platform is platform])
        elif not seen:
            mistyped += _mistyped_filters(platform, variables, len(usable))
    asked = tuple(probe for each in found.values() for probe in each.probes)
    faults += mistyped
    return Machine(tuple(shown), tuple(hidden), asked, pci, tuple(faults), None, bool(mistyped))


def _driver_faults(probes: Sequence[Probe], cards: Sequence[PciGpu]) -> Iterator[str]:
    for card in cards:
        driver = f"driver {card.driver}" if card.driver else "no driver bound"
        yield f"the PCI bus has an {card.platform} GPU at {card.bdf} ({driver}) that cannot be used"
    for probe in probes:
        unexplained = probe.state in (ProbeState.FAILED, ProbeState.HUNG)
        if unexplained or (cards and probe.state is ProbeState.NO_DRIVER):
            yield f"{probe.source}: {probe.detail}"


def _mistyped_filters(platform: Platform, variables: dict[str, str], count: int) -> Iterator[str]:
    # An empty value and -1 are the usual ways to hide every device on purpose.
    if not any(value.strip() in ("", "-1") for value in variables.values()):
        named = " with ".join(f"{name}={value}" for name, value in variables.items())
        yield f"{named} selects none of the {count} {platform} GPUs"
