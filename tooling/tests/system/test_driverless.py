"""A tool that has found no driver is not started again while nothing has changed."""

import pytest

from system.machines import pci_files

BOOT = "proc/sys/kernel/random/boot_id"
TOOL = "#!/bin/sh\necho >>${0%/*}/calls; echo ROCk module is NOT loaded; exit 1"


@pytest.mark.parametrize(
    ("change", "options", "is_asked"),
    [
        ({}, {}, False),
        ({}, {"thorough": True}, True),
        ({}, {"LD_LIBRARY_PATH": "/other"}, True),
        ({BOOT: "second"}, {}, True),
        ({"dev/dxg": ""}, {}, True),
        ({"sys/module/amdgpu/version": ""}, {}, True),
        ({"bin/rocminfo": TOOL + " # newer"}, {}, True),
        (pci_files("0x1002", "0x120000"), {}, True),
    ],
)
def test_it_is_asked_again_only_after_a_change(machine, tmp_path, change, options, is_asked):
    cache = {"ROCMTEST_CACHE_DIR": str(tmp_path / "cache")}
    first = machine({BOOT: "first", "bin/rocminfo": TOOL}, **cache)
    assert machine(change, **cache, **options).probes == first.probes
    assert len((tmp_path / "bin/calls").read_text()) == 1 + is_asked


def test_a_failure_is_not_remembered(machine, tmp_path):
    files = {BOOT: "first", "bin/rocminfo": "#!/bin/sh\nexit 127"}
    for change in (files, {}):
        assert machine(change, ROCMTEST_CACHE_DIR=str(tmp_path / "cache")).broken
