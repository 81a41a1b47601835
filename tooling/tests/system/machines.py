"""The files of made-up machines."""

TWO_NVIDIA = """#!/bin/sh
echo 'index, name, uuid, pci.bus_id, pci.device_id, memory.total [MiB], compute_cap'
echo '0, Card, GPU-aaaa, 00000000:01:00.0, 0x233010DE, 1024 MiB, 9.0'
echo '1, Card, GPU-bbbb, 00000000:02:00.0, 0x233010DE, [N/A], 9.0'
"""


def kfd_files(count, *, openable=True, versions=None):
    nodes = "sys/class/kfd/kfd/topology/nodes"
    files = {f"{nodes}/0/properties": "cpu_cores_count 8\nsimd_count 0\n"}
    for n, version in enumerate(versions or [90010] * count, 1):
        files[f"{nodes}/{n}/properties"] = (
            f"simd_count 416\nsimd_per_cu 4\ngfx_target_version {version}\nunique_id {n}\n"
            f"location_id {n << 8}\ndrm_render_minor {127 + n}\n"
        )
        if openable:
            files |= {"dev/kfd": "", f"dev/dri/renderD{127 + n}": ""}
    return files


def pci_files(vendor, kind="0x030000", device="0x1234"):
    values = {"vendor": vendor, "class": kind, "device": device}
    return {f"sys/bus/pci/devices/0000:01:00.0/{name}": f"{v}\n" for name, v in values.items()}
