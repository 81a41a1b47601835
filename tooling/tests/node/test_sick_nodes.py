"""What makes accept-node refuse a node whose tests all pass."""

import json

import pytest

from support import rocmtest, write_files

#: The test adds the files under `during` to those of the same name.
TEST = """
import pathlib, pytest
HERE = pathlib.Path(__file__).parent
@pytest.mark.gpu
def test_gpu():
    for path in HERE.glob("during/*"):
        with open(HERE / "bin" / path.name, "a") as file:
            file.write(path.read_text())
"""
CONFTEST = """
import pathlib
from rocmtest.system import kernel_log
kernel_log.PATH = str(pathlib.Path(__file__).with_name("bin") / "kmsg")
"""
ECC, NVLINK = "ecc-0000:f1:00.0", "nvlink-0000:f1:00.0"
LINK_DOWN = "4,9,9,-;NVRM: Xid (PCI:0000:f{}:00): 149, NETIR_LINK_EVT Fatal   XC0 i0 Link 08\n"


@pytest.fixture
def accept(node):
    """Gives the faults and the warnings of two GPUs, which are healthy but for these files."""
    healthy = {"test_it.py": TEST, "conftest.py": CONFTEST, "bin/kmsg": ""}
    write_files(node, healthy | {f"bin/ecc-0000:f{n}:00.0": "0, 0" for n in (0, 1)})

    def accept(*flags, before=(), during=(), command=("accept-node", "--minutes=0"), expect):
        for folder, files in (("bin", before), ("during", during)):
            write_files(node / folder, dict(files))
        words = (*command, "test_it.py", "-n0", "--output-dir=out", *flags)
        shown = rocmtest(*words, cwd=node, env={"CARDS": 2}, expect=expect).stdout
        stored = json.loads((node / "out/results.json").read_text())
        assert [each["outcome"] for each in stored["results"]] == ["passed"] * 2
        assert all(line in shown for line in (*stored["faults"], *stored["warnings"]))
        return "\n".join(stored["faults"]), "\n".join(stored["warnings"])

    return accept


def test_what_a_healthy_node_may_show(accept):
    traffic = "Link 3: Tx packets: {0}\nLink 3: FEC Errors - 0: {0}\nLink 3: Tx bytes: {0}\n"
    page_fault = "4,9,9,-;NVRM: Xid (PCI:0000:f1:00): 31, pid=7, name=a, Ch 00000008\n"
    before = {ECC: "12, 0", NVLINK: traffic.format(5)}
    during = {NVLINK: traffic.format(900), "kmsg": page_fault + LINK_DOWN.format(7)}
    faults, warnings = accept(before=before, during=during, expect=0)
    assert not faults and "GPU 1 had corrected errors before the run" in warnings


def test_a_fatal_fault_during_the_run(accept):
    flood = "".join(f"4,9,9,-;NVRM: a warning, number {n}\n" for n in range(11_000))
    faults, _ = accept(during={"kmsg": LINK_DOWN.format(1) + flood}, expect=1)
    assert faults.count("NETIR_LINK_EVT") == 1


def test_a_fatal_fault_before_the_run(accept):
    faults, _ = accept(before={"kmsg": LINK_DOWN.format(1)}, expect=1)
    assert "before the run" in faults and "149" in faults
    assert accept(command=("run", "--each-gpu"), expect=0) == ("", faults)


def test_uncorrected_errors_from_before_the_run(accept):
    before = {ECC: "0, 811", NVLINK: "Link 2: Link recovery failed events: 6\n"}
    faults, _ = accept(before=before, expect=1)
    assert "GPU 1 had uncorrected" in faults and ": 811" in faults and "events: 6" in faults


def test_rising_counters_of_nvlink_5(accept):
    names = ["Tx discards", "Link recovery successful events", "Link recovery failed events"]
    before, after = ("".join(f"\t Link 3: {name}: {n}\n" for name in names) for n in (0, 2))
    faults, _ = accept(before={NVLINK: before}, during={NVLINK: after}, expect=1)
    assert faults.splitlines() == [
        f"GPU 1: its link errors rose from 0 to 2 (NVLink 3 {name})" for name in names
    ]


def test_what_cannot_be_read_needs_its_own_flag(accept, node):
    (node / "bin/kmsg").unlink()
    faults, warnings = accept("--allow-unread-kernel-log", before={ECC: "0, [N/A]"}, expect=1)
    assert "ECC error counters of GPU 1" in faults and "kernel's log" in warnings
    faults, warnings = accept("--allow-unread-counters", expect=1)
    assert "kernel's log" in faults and "ECC error counters of GPU 1" in warnings
    accept("--allow-unread-counters", "--allow-unread-kernel-log", expect=0)
