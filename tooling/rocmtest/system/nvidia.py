"""Finds NVIDIA's GPUs and their MIG slices, as CUDA will see them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.process.conventions import WINDOWS
from rocmtest.system import tools
from rocmtest.system.gpu import Gpu, Probe, ProbeState, VendorGpus
from rocmtest.system.probing import ToolProbe, in_a_child, probe_program
from rocmtest.system.visibility import Layer, as_cuda_does, visible

LAYERS = (Layer(("CUDA_VISIBLE_DEVICES",), as_cuda_does),)


def find(settings: Settings, thorough: bool, root: Path, ask: ToolProbe) -> VendorGpus:
    path, environ = settings.search_path(), settings.environ

    def query(fields: str) -> Probe:
        command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv"]
        return ask(command, tools.parse_nvidia_smi, path, environ)

    fields = tools.NVIDIA_QUERY
    probe = query(fields)
    for newer in ("compute_cap", "mig.mode.current"):  # since drivers 510 and 450
        if f'"{newer}" is not a valid field' in probe.detail:
            probe = query(fields := fields.replace(f",{newer}", ""))
    probes, gpus = [probe], list(probe.gpus)
    if whole := [gpu for gpu in gpus if gpu.partition == tools.MIG]:
        listing = ask(["nvidia-smi", "-L"], lambda t: [*_slices(t, whole)], path, environ)
        if listing.state is ProbeState.OK and not listing.gpus:
            listing = replace(listing, state=ProbeState.FAILED, detail="MIG is on, with no slices")
        probes.append(replace(listing, source="nvidia-smi -L"))
        # CUDA cannot use a GPU as a whole while MIG is on.
        gpus = sorted([*(g for g in gpus if g not in whole), *listing.gpus], key=lambda g: g.index)
    if not _only_cuda_can_tell(gpus, environ):
        return VendorGpus(probes, gpus, visible(gpus, LAYERS, environ))
    by_uuid = {(gpu.uuid or "").partition("-")[2]: gpu for gpu in gpus}
    answer = probe_program(
        "libcuda",
        in_a_child(print_cuda_uuids),
        lambda text: [by_uuid[word] for word in text.split() if word in by_uuid],
        environ,
    )
    if answer.state is not ProbeState.OK:
        advice = "; name the devices in CUDA_VISIBLE_DEVICES by their UUIDs"
        return VendorGpus([*probes, replace(answer, detail=answer.detail + advice)], [], [])
    return VendorGpus([*probes, answer], gpus, answer.gpus)


def _slices(listing: str, gpus: Sequence[Gpu]) -> Iterator[Gpu]:
    for gpu in gpus:
        own = re.search(rf"(?m)^GPU {gpu.index}:.*((?:\n +MIG .*)*)", listing)
        for profile, uuid in re.findall(r"MIG (\S+).*UUID: (MIG-[^)]+)", own[1] if own else ""):
            size = re.search(r"(\d{1,9})gb", profile)
            yield replace(
                gpu,
                name=f"{gpu.name} MIG {profile}",
                uuid=uuid,
                vram_bytes=int(size[1]) << 30 if size else None,
            )


def _only_cuda_can_tell(gpus: Sequence[Gpu], environ: Mapping[str, str]) -> bool:
    """CUDA numbers different GPUs fastest first, by its own measure, and has rules for slices."""
    entries = [entry.strip() for entry in environ.get("CUDA_VISIBLE_DEVICES", "").split(",")]
    if any(gpu.is_slice for gpu in gpus):
        return any(entry.isdecimal() or entry.startswith("GPU-") for entry in entries)
    in_bus_order = environ.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID"
    unlike = len({(gpu.name, gpu.arch) for gpu in gpus}) > 1
    return unlike and not in_bus_order and any(entry.isdecimal() for entry in entries)


def print_cuda_uuids() -> None:
    """Prints the UUIDs of the devices that the driver shows to this process, in its order."""
    import ctypes
    import uuid

    cuda, no_device = ctypes.CDLL("nvcuda.dll" if WINDOWS else "libcuda.so.1"), 100
    count, device, raw = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(16)
    if (status := cuda.cuInit(0)) == no_device:
        return
    status = status or cuda.cuDeviceGetCount(ctypes.byref(count))
    for number in range(count.value):
        status = status or cuda.cuDeviceGet(ctypes.byref(device), number)
        status = status or cuda.cuDeviceGetUuid_v2(raw, device)
        print(uuid.UUID(bytes=raw.raw))
    if status:
        raise SystemExit(f"CUDA error {status}")
