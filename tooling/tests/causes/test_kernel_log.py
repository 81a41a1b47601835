"""A file in the format of /dev/kmsg stands in for that."""

import json
import os

import pytest

from rocmtest.system import kernel_log
from rocmtest.system.driver_watch import DriverWatch

FAULT = "amdgpu 0000:c1:00.0: amdgpu: [gfxhub0] no-retry page fault (src_id:0 ring:24 vmid:3)"
XID = "NVRM: Xid (PCI:0000:3b:00): 31, pid=7, name=a, Ch 00000008"
RESET = "[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring gfx timeout"


def records(*lines, level=3):
    return "".join(f"{level},41,5000,-;{line}\n SUBSYSTEM=pci\n" for line in lines)


@pytest.fixture
def kmsg(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_log, "PATH", str(tmp_path / "kmsg"))
    (tmp_path / "kmsg").write_text(records("amdgpu: an old fault"))
    return tmp_path / "kmsg"


def test_lines_go_to_their_device(kmsg):
    log = kernel_log.KernelLog()
    with kmsg.open("a") as file:
        file.write(records(FAULT, XID, RESET, "nvme 0000:c1:00.0: I/O error"))
        file.write(records("amdgpu 0000:c1:00.0: amdgpu: SMU is resumed", level=6))
    log.catch_up()
    log.close()
    assert log.lines_about(["0000:C1:00.0"], 0, 1e12) == [FAULT, RESET]
    assert log.lines_about(["00000000:3B:00.0"], 0, 1e12) == [XID, RESET]


def test_every_warning_of_a_driver_is_kept(kmsg):
    log, warning = kernel_log.KernelLog(), "amdgpu: Runlist is getting oversubscribed."
    with kmsg.open("a") as file:
        file.write(records(warning, "usb 1-1: too slow", level=4))
    log.catch_up()
    log.close()
    assert log.lines_about([""], 0, 1e12) == [warning]


@pytest.mark.parametrize(
    ("line", "is_fatal"),
    [
        ("amdgpu 0000:c1:00.0: amdgpu: GPU reset begin!. Source: 4", True),
        ("amdgpu 0000:c1:00.0: amdgpu: device lost from bus!", True),
        ("amdgpu 0000:c1:00.0: amdgpu: 2 uncorrectable hardware errors detected in umc", True),
        ("amdgpu 0000:c1:00.0: amdgpu: 0 uncorrectable hardware errors detected in umc", False),
        (RESET, True),
        (FAULT, False),
        (XID, False),
        ("NVRM: Xid (PCI:0000:3b:00 GPU-I:05): 79, pid=0, GPU has fallen off the bus.", True),
        ("NVRM: Xid (PCI:0000:3b:00): 145, RLW_REMAP Nonfatal XC0 i0 Link 02", False),
        ("nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 20034, Fatal, Link 30 LTSSM Fault Up", True),
        ("nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32 egress", False),
    ],
)
def test_which_lines_show_a_sick_device(line, is_fatal):
    assert kernel_log.is_fatal(line) == is_fatal


def test_reading_goes_on_after_the_log_has_overflowed(kmsg, monkeypatch):
    watch, read, failures = DriverWatch([], ["0"], with_past=False), os.read, [BrokenPipeError()]

    def overflowed_once(*arguments):
        if failures:
            raise failures.pop()
        return read(*arguments)

    with kmsg.open("a") as file:
        file.write(records(RESET))
    with monkeypatch.context() as patch:
        patch.setattr(os, "read", overflowed_once)
        watch.catch_up()
    watch.close()
    assert watch.fatal_lines() == [RESET] and "overflowed" in watch.unread


def test_a_line_goes_to_a_failed_test_without_a_lease_or_else_to_the_run(kmsg, run_suite, pytester):
    pytester.makepyfile(f"""
        def log(text):
            with open({str(kmsg)!r}, "a") as file:
                file.write(text)
        def test_fails(): assert log({records(FAULT)!r})
        def test_passes(): log({records(XID)!r})
    """)
    run_suite("--gpu-pool=0", "--output-dir=out")
    stored = json.loads((pytester.path / "out/results.json").read_text())
    assert [each["kernel_log"] for each in stored["results"]] == [FAULT, ""]
    assert [line.endswith(XID) for line in stored["warnings"]] == [True]


@pytest.mark.skipif(not os.access("/dev/kmsg", os.R_OK), reason="the kernel's log cannot be read")
def test_the_real_log_can_be_followed_without_waiting():
    log = kernel_log.KernelLog(with_past=True)
    log.catch_up()
    log.close()
    assert log.lines_about([""], 1e12, 2e12) == []


def test_they_are_attached_to_the_test_that_held_it(kmsg, run_suite, pytester):
    pytester.makepyfile(f"""
        import pytest
        pytestmark = pytest.mark.gpu
        def test_before(): pass
        def test_faults():
            with open({str(kmsg)!r}, "a") as file:
                file.write({records(FAULT)!r})
            assert False
        def test_after(): pass
    """)
    result = run_suite("--gpu-pool=0", "--output-dir=out")
    stored = json.loads((pytester.path / "out/results.json").read_text())["results"]
    assert [each["kernel_log"] for each in stored] == ["", FAULT, ""]
    assert f"::test_faults: {FAULT}" in result.stdout.str()
    kmsg.unlink()
    kmsg.symlink_to(kmsg)
    assert "has GPU faults, cannot be read" in run_suite("--gpu-pool=0").stdout.str()
