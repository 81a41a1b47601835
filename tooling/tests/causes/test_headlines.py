import pytest

from ctest.trees import ours, test, tree_of
from gtest.compiled import built_once
from rocmtest import process
from rocmtest.engine.headline import headline_for
from rocmtest.model import Outcome, Result
from rocmtest.reports.causes import by_cause
from support import write_files

FAULT = "Memory access fault by GPU node-2 (Agent handle: 0x55d0c8a1) on address 0x7f10a000."


@pytest.mark.parametrize(
    ("printed", "said", "headline"),
    [
        (f"error: late\n{FAULT}\n", "a.cpp:3: a failed check", FAULT),
        (
            "q 0x7f aborting with error : HSA_STATUS_ERROR_EXCEPTION: bad\n",
            "",
            "HSA_STATUS_ERROR_EXCEPTION: bad",
        ),
        ("case: tiled\nFAILED: a.cpp:56: out is 0\n", "p exited with 1", "a.cpp:56: out is 0"),
        (
            "/s/a.cpp:9: Failure\nValue of: ok\n[  FAILED  ] A.B\n",
            "p exited with 1",
            "a.cpp:9: Failure Value of: ok",
        ),
        (
            "/s/a.c:62:zero:FAIL: Was 1\n9 Tests\nFAIL\n",
            "p exited with 1",
            "a.c:62:zero:FAIL: Was 1",
        ),
        ("Traceback:\n  File x\nKeyError: 'gpu'\n", "p exited with 1", "KeyError: 'gpu'"),
        ("a.cpp:7 got hipErrorOutOfMemory\n", "p exited with 1", "a.cpp:7 got hipErrorOutOfMemory"),
        ("0 errors, max error 1e-9\nFAILED\n", "p exited with 1", ""),
        ("got hipErrorInvalidValue: ok\nMismatch at 7\n", "p exited with 1", "Mismatch at 7"),
        ("could not open a.bin\nFailed: 0\n", "p exited with 1", "could not open a.bin"),
        ("error: in passing\n", "a.cpp:3: a failed check", ""),
    ],
)
def test_what_was_printed(tmp_path, printed, said, headline):
    command = ["sh", "-c", 'printf %s "$0"; exit 1', printed]
    assert headline_for(process.run(command, log=tmp_path / "log", timeout=60), said) == headline


def test_a_kill_from_outside_suggests_the_lack_of_memory(tmp_path):
    finished = process.run(["sh", "-c", "kill -9 $$"], log=tmp_path / "log", timeout=60)
    assert "run out of memory?" in headline_for(finished, f"sh {finished.ending}")


def test_a_real_sanitizers_report(tmp_path, tmp_path_factory):
    source = "int main(int n, char**) {\n  int* values = new int[4];\n  return values[n + 3];\n}"
    write_files(tmp_path, {"past.cpp": source})
    flags = ("-g", "-fsanitize=address", tmp_path / "past.cpp")
    program = built_once(tmp_path_factory, "past", "g++", *flags)
    message = ours(tree_of(tmp_path / "ct", test("a", program))).results["a"]["message"]
    assert message.startswith("AddressSanitizer: heap-buffer-overflow ")
    assert message.endswith("past.cpp:3 in main")


def test_addresses_and_a_checks_values_do_not_part_a_cause():
    messages = [FAULT, "a.cpp:5: 1 != 2", FAULT.replace("0x7f10", "0x7e99").replace("-2", "-3")]
    messages += ["a.cpp:5: 3 != 4", FAULT, "a.cpp:6: 1 != 2"]
    results = [Result(str(n), Outcome.FAILED, text) for n, text in enumerate(messages)]
    groups = by_cause([*results, Result("skip", Outcome.SKIPPED, FAULT)])
    assert [[each.id for each in group] for group in groups] == [["0", "2", "4"], ["1", "3"], ["5"]]


def test_one_enormous_word(tmp_path):
    command = ["sh", "-c", "head -c 900000 /dev/zero | tr '\\0' x; echo; echo error: last; exit 1"]
    finished = process.run(command, log=tmp_path / "log", timeout=60)
    assert headline_for(finished, "p exited with 1") == "error: last"
