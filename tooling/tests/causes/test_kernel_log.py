"""A file in the format of /dev/kmsg stands in for that."""

import json
import os

import pytest

from rocmtest.system import kernel_log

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


@pytest.mark.skipif(not os.access("/dev/kmsg", os.R_OK), reason="the kernel's log cannot be read")
def test_the_real_log_can_be_followed_without_waiting():
    log = kernel_log.KernelLog()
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
