"""Finds AMD's GPUs, as its runtime will see them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.errors import SettingError
from rocmtest.process.conventions import WINDOWS
from rocmtest.system import tools
from rocmtest.system.architectures import amd_arch, is_integrated
from rocmtest.system.gpu import Gpu, Probe, ProbeState, VendorGpus, completed
from rocmtest.system.kfd import probe_kfd
from rocmtest.system.probing import ToolProbe
from rocmtest.system.visibility import Layer, as_hip_does, as_rocr_does, visible

_ROCR = Layer(("ROCR_VISIBLE_DEVICES",), as_rocr_does)
# rocprofiler-sdk aborts where these disagree.
_HIP = Layer(("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"), as_hip_does, ("GPU_DEVICE_ORDINAL",))
#: On Windows, HIP goes to the driver without ROCr, and so without its variables and rocminfo.
LAYERS = (_HIP,) if WINDOWS else (_ROCR, _HIP)
_LISTINGS = (
    (["hipInfo"], tools.parse_hipinfo) if WINDOWS else (["rocminfo"], tools.parse_rocminfo),
    (["amd-smi", "static", "--json"], tools.parse_amd_smi),
)
_OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"


def find(settings: Settings, thorough: bool, root: Path, ask: ToolProbe) -> VendorGpus:
    """Unless `thorough`, the slow tools are asked only while the answer is incomplete."""
    probes = [] if WINDOWS else [probe_kfd(root)]
    for command, parse in _LISTINGS:
        if thorough or not any(gpu.arch for probe in probes for gpu in probe.gpus):
            probes.append(ask(command, parse, settings.rocm_search_path, settings.environ))
    return as_the_runtime_sees(probes, _merge(probes), settings.environ)


def as_the_runtime_sees(
    probes: Sequence[Probe], listed: Sequence[Gpu], environ: Mapping[str, str]
) -> VendorGpus:
    gpus = [
        _overridden(replace(gpu, integrated=gpu.integrated or is_integrated(gpu.arch)), environ)
        for gpu in listed
    ]
    return VendorGpus(probes, gpus, visible(gpus, LAYERS, environ))


def _merge(probes: Sequence[Probe]) -> list[Gpu]:
    """The first list of GPUs, with its gaps filled from later ones."""
    if any("Unable to open /dev/kfd" in probe.detail for probe in probes):
        return []
    # amd-smi lists GPUs that the runtime cannot open, so it is not believed against the others.
    others = [probe for probe in probes if probe.source != "amd-smi"]
    doubted = any(p.state not in (ProbeState.OK, ProbeState.ABSENT) for p in others)
    lists = [probe.gpus for probe in probes if probe.gpus]
    if not lists or (doubted and not any(probe.gpus for probe in others)):
        return []
    return [completed(gpu, [other for later in lists[1:] for other in later]) for gpu in lists[0]]


def _overridden(gpu: Gpu, environ: Mapping[str, str]) -> Gpu:
    """The runtime loads code for the override, whatever the chip is."""
    name = next(filter(environ.get, (f"{_OVERRIDE}_{gpu.node}", _OVERRIDE)), None)
    if name is None or WINDOWS:
        return gpu
    if not (version := re.fullmatch(r"\s*(\d+)\.(\d+)\.(\d+)", environ[name])):
        raise SettingError(
            f"{name} is {environ[name]!r}, with which ROCm finds no GPU; write it like 10.3.0"
        )
    arch = amd_arch(*map(int, version.groups()))
    return gpu if arch == gpu.arch else replace(gpu, arch=arch, physical_arch=gpu.arch)
