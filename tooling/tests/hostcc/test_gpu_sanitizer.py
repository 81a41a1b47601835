"""`--sanitize gpu` finds each mistake in programs/bugs/, and reports nothing on its twin."""

import os
import re
import shutil
import signal
from pathlib import Path
from typing import NamedTuple

import pytest

from hostcc.hipcc import PROGRAMS, built, call, shared_hipcc
from rocmtest.workspace.sanitizers import parse_sanitizers
from rocmtest.workspace.tree import WorkspaceError
from support import write_files


class Case(NamedTuple):
    name: str
    verdict: str
    pattern: str
    places: list[str]


def read_cases():
    for path in sorted((PROGRAMS / "bugs").glob("*.h")):
        text = path.read_text()
        for found in re.finditer(r"(?ms)^// (Finds|Misses|Accepts): (.*?)$.*?(?=\n\n|\Z)", text):
            lines = enumerate(found[0].splitlines(), text.count("\n", 0, found.start()) + 1)
            places = [f"{path.name}:{number}" for number, line in lines if line.endswith("// here")]
            yield Case(re.search(r"CASE\((\w+)", found[0])[1], found[1], found[2], places)


CASES = list(read_cases())


def each(*verdicts):
    chosen = [case for case in CASES if case.verdict in verdicts]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case.name)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return built(tmp_path_factory, "bugs/main.hip", "-O2", sanitizers=["gpu"])


@pytest.fixture(scope="module")
def hipcc(tmp_path_factory):
    return shared_hipcc(tmp_path_factory, sanitizers=["gpu"])


def assert_found(program, case):
    result = call(program, case.name, "bug")
    assert result.returncode == -signal.SIGABRT
    assert re.search(f"(?s){case.pattern}", result.stderr), result.stderr
    assert set(case.places) <= set(re.findall(r"\w+\.h:\d+", result.stderr)), result.stderr


def assert_clean(result):
    assert (result.returncode, result.stderr) == (0, "")


@each("Finds")
def test_mistake_is_found_with_its_lines(program, case):
    assert_found(program, case)


@each("Finds", "Misses", "Accepts")
def test_right_code_is_not_reported(program, case):
    assert_clean(call(program, case.name, "twin"))


@each("Misses")
def test_documented_limit_still_holds(program, case):
    assert_clean(call(program, case.name, "bug"))


@pytest.mark.parametrize(
    ("allowed", "name", "passes"),
    [
        *[("lockstep", "lockstep", True), ("lockstep", "reverse", False)],
        # Lockstep does not save the updates that the lanes of one instruction lose.
        ("lockstep", "shared_sum", False),
        *[("leaks", "leak_on_growing", True), ("pageable", "pageable_in_table", True)],
        *[("races", "reverse", True), ("races", "managed_without_wait", True)],
        ("races", "reads_before", False),
    ],
)
def test_allowance_turns_off_one_kind(program, allowed, name, passes):
    assert (call(program, name, "bug", HIP_HOST_ALLOW=allowed).returncode == 0) == passes


def test_report_without_addr2line_gives_offsets(program):
    said = call(program, "reverse", "bug", PATH="/nowhere").stderr
    assert len(re.findall(r"at \S+\+0x[0-9a-f]+ by thread", said)) == 2


@pytest.mark.skipif(not shutil.which("clang++-15"), reason="clang++-15 is not installed")
@pytest.mark.slow
def test_with_clang_and_no_optimisation(tmp_path_factory):
    program = built(tmp_path_factory, "bugs/main.hip", sanitizers=["gpu"], cxx=["clang++-15"])
    for case in CASES:
        assert_clean(call(program, case.name, "twin"))
        # Clang does not check the index in `++a[i]`, or the address that a structure is copied to.
        if case.verdict == "Finds" and case.name not in ("local_array", "misaligned_store"):
            assert_found(program, case)


def test_library_with_hidden_symbols_shares_the_device(hipcc, tmp_path):
    files = {
        "library.hip": """
            #include <hip/hip_runtime.h>
            template <typename T> __device__ T amount = 1;
            __global__ void add(int* value) { *value += amount<int>; }
            __attribute__((visibility("default"))) void start(int* value) { add<<<1, 1>>>(value); }
            struct Pool {
              void* memory;
              Pool() { (void)hipMalloc(&memory, 8); }
              ~Pool() { (void)hipFree(memory); }
            } pool;
        """,
        "main.hip": """
            #include <hip/hip_runtime_api.h>
            void start(int* value);
            int main(int count, char**) {
              int* value;
              if (hipMallocManaged(&value, sizeof(int))) return 2;
              *value = 1;
              start(value);
              if (count == 1 && hipDeviceSynchronize()) return 2;
              return *value != 2 || hipFree(value);
            }
        """,
    }
    write_files(tmp_path, files)
    hidden = ["-fvisibility=hidden", "-fvisibility-inlines-hidden", "-Wall", "-Werror"]
    library = tmp_path / "library.so"
    assert_clean(
        call(hipcc, *hidden, "-shared", "-fPIC", "library.hip", "-o", library, cwd=tmp_path)
    )
    assert_clean(call(hipcc, *hidden, "main.hip", library, "-o", "main", cwd=tmp_path))
    assert_clean(call(tmp_path / "main"))
    said = call(tmp_path / "main", "unawaited").stderr
    assert re.search(r"(?s)library\.hip:3 by thread.*main\.hip:9 by the host", said), said


@pytest.mark.slow
@pytest.mark.skipif("ROCMTEST_CORPUS" not in os.environ, reason="ROCMTEST_CORPUS is not set")
def test_corpus(hipcc, tmp_path):
    sources = sorted(Path(os.environ["ROCMTEST_CORPUS"], "kernel-bugs").glob("*.hip"))
    assert sources
    for source in sources:
        for flag in ("-DBUG", "-UBUG"):
            assert_clean(call(hipcc, flag, source, "-o", tmp_path / "program"))
            passed = call(tmp_path / "program").returncode == 0
            assert passed == (flag == "-UBUG"), f"{source.name} {flag}"


def test_address_and_gpu_are_refused_together():
    assert parse_sanitizers("GPU,undefined") == ("undefined", "gpu")
    with pytest.raises(WorkspaceError, match="cannot be combined"):
        parse_sanitizers("gpu,address")
