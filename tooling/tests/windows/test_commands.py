"""Each command as a user runs it, from the wheel and from the .pyz."""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from ctest.trees import results_in, verdicts
from support import rocmtest, windows_program, write_files
from traces.builders import write_json, write_pftrace, write_rocpd
from windows.machines import add_test, add_tool, rocm_in, survivors

ON_A_GPU = {"RESOURCE_GROUPS": "gpus:1"}
PYTHON_TESTS = """
    import os, pytest

    @pytest.mark.gpu
    def test_lease():
        assert os.environ["HIP_VISIBLE_DEVICES"] in ("0", "1")
        assert "ROCR_VISIBLE_DEVICES" not in os.environ

    @pytest.mark.parametrize("name", ["a", "A", "b:c?*", "long" * 100])
    def test_folder(name, test_output_dir, run_program):
        assert len(str(test_output_dir)) < 210
        assert not os.path.exists(test_output_dir / "mine")
        run_program(["cmd", "/c", "echo>mine"])

    def test_known():
        assert False, "größe 測試"

    def test_of_linux():
        assert False, "größe 測試"
"""
RULES = """
    [[tests]]
    match = "test_known"
    os = "windows"
    xfail = "known"

    [[tests]]
    match = "test_of_linux"
    os = "linux"
    xfail = "known"
"""
CATEGORIES = """
    test_categories:
      quick:
        test_patterns: ["S.*", "passes", "fails", "-1*"]
        exclude_windows: ["S.NotHere"]
        exclude_linux: ["S.Passes"]
"""
BENCHMARKS = r"""
    Config:
      Benchmarks:
        - name: copy
          command: tools\copy.exe
          pattern: 'speed: (\S+)$'
          unit: GB/s
          direction: higher
      Functional:
        - name: loads
          command: .\needs-runtime
          expect: 'rocm.bin.amdhip64_7'
"""


def test_python_tests(user, here):
    write_files(here, {"test_it.py": PYTHON_TESTS, "rocmtest.toml": RULES})
    words = ("run", "test_it.py", "-n", "2", "--output-dir=out", "--require=gpu")
    shown = user(*words, ROCM_PATH=rocm_in(here / "rocm").parent, expect=1)
    assert "1 failed, 5 passed, 1 xfailed" in shown
    results = results_in(here / "out")
    assert "größe 測試" in results["test_of_linux"]["message"]
    assert "größe 測試" in (here / "out/junit.xml").read_text("utf-8")
    folders = [r["folder"].lower() for name, r in results.items() if "test_folder" in name]
    assert len(set(folders)) == 4


def test_a_ctest_tree_in_shards(user, here, stand_in):
    needy = Path(shutil.copy(windows_program("needs-runtime.exe"), here))
    lease = (stand_in, "variable", "HIP_VISIBLE_DEVICES")
    tests = [
        add_test("NUL", stand_in, "say", "PASSED", PASS_REGULAR_EXPRESSION="^PASSED\n$"),
        add_test("crashes", stand_in, "crash", WILL_FAIL="ON"),
        add_test("hangs", stand_in, "child", "sleep", TIMEOUT=3),
        add_test("lease", *lease, PASS_REGULAR_EXPRESSION="^1\n", **ON_A_GPU),
        add_test("dll 測試", needy, ENVIRONMENT_MODIFICATION="Path=path_list_prepend:C:/none"),
    ]
    write_files(here, {"tree/CTestTestfile.cmake": "".join(tests).encode()})
    rocm = rocm_in(here / "rocm").parent
    for shard in (1, 2):
        words = (f"--shard={shard}/2", f"--output-dir=out{shard}", "--gpu-pool=1", "-n", "2")
        user("run", "--ctest", "tree", *words, HIP_PATH=rocm, expect=None)
    assert not survivors()
    user("report", "merge", "out1", "out2", "-o", "all", expect=1)
    results = results_in(here / "all")
    failed = {name for name, outcome in verdicts(results).items() if outcome != "passed"}
    assert (len(results), failed) == (5, {"crashes", "hangs"})
    assert "crashed with an access violation (0xC0000005)" in results["crashes"]["message"]
    assert len(list(here.glob("out?/*/repeat.cmd"))) == 2
    assert "/crashes/repeat.cmd" in (here / "all/report.html").read_text("utf-8")
    user("report", "compare", "all", "all")


def test_googletest_and_catch2_in_a_tier(user, here, scripted):
    write_files(here, {"tiers.yaml": CATEGORIES})
    programs = ("--gtest", scripted.with_suffix(""), "--catch2", windows_program("catch2-2.exe"))
    tier = ("--tier=quick", "--categories=tiers.yaml", "--output-dir=out", "-n", "2")
    user("run", *programs, *tier, CASES="S.Passes=pass S.Fails=fail S.NotHere=fail", expect=1)
    results = results_in(here / "out")
    assert sorted(verdicts(results).values()) == ["failed"] * 2 + ["passed"] * 3
    assert "wrong sum" in results["gtest-scripted::S.Fails"]["message"]
    assert "2 == 3" in results["fails"]["message"]


def test_a_job_of_therock(user, here, scripted):
    folder = rocm_in(here / "rocm")
    shutil.copy(scripted, folder / "blas-test.exe")
    shutil.copy(windows_program("needs-runtime.exe"), here)
    tests = add_test("suite", "../blas-test", "--gtest_filter=Quick.*", LABELS="quick")
    tests += add_test("dll", here / "needs-runtime.exe", LABELS="quick")
    write_files(folder, {"rocblas/CTestTestfile.cmake": tests.encode()})
    job = {"THEROCK_BIN_DIR": folder, "TEST_COMPONENT": "rocblas", "AMDGPU_FAMILIES": "gfx110X-all"}
    job |= {"CASES": "Quick.A=spoil Quick.B=victim Quick.C=pass Long.A=fail"}
    assert "1 failed, 3 passed" in user("run", "--therock", "--output-dir=out", **job, expect=1)
    assert "fails after Quick.A" in results_in(here / "out")["suite::Quick.B"]["message"]


def test_benchmarks_their_history_and_its_server(user, launcher, here):
    write_files(here, {"config.yml": BENCHMARKS})
    add_tool(here / "tools", "copy", "speed: 12.5\n")
    shutil.copy(windows_program("needs-runtime.exe"), here)
    rocm = rocm_in(here / "rocm")
    # The server's packages are not in the .pyz, so this takes the Python that has them.
    command = [sys.executable, launcher[-1], "serve", "--port=0"]
    (here / "server").mkdir()
    options = {"cwd": here / "server", "env": {**os.environ, "API_KEY": "a key"}, "text": True}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as server:
        try:
            address = server.stdout.readline().split()[-1]
            env = {"THEROCK_BIN_DIR": rocm, "BENCHMARK_DB_URL": address, "API_KEY": "a key"}
            assert "2 passed" in user("run", "--extended", "-k", "custom", **env)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"RX 7900 XTX" in direct.open(address, timeout=120).read()
        finally:
            server.kill()
    assert "12.5" in user("bench", "history", "copy")


def test_system_traces_and_the_matrix(user, here):
    described = json.loads(user("system", "--json", ROCM_PATH=rocm_in(here / "rocm").parent))
    system = described["system_info"]
    assert (system["os"], system["gpu"]["count"], described["platform"]) == ("Windows", 2, "amd")
    assert system["cpu"]["cores"] == os.cpu_count() and system["cpu"]["ram_size"] > 0.5
    traces = [write_json(here / "a.json"), write_pftrace(here / "a.pftrace")]
    user("trace", "compare", *traces, write_rocpd(here / "a.db"))
    words = ("--platform=windows", "--extended", "--event=schedule", "--benchmark-runs-on=w")
    assert "rocfft_bench" in user("matrix", *words)


@pytest.mark.parametrize(
    "words",
    [
        "build",
        "install --prefix=p",
        "package",
        "init p",
        "hit list .",
        "accept-node",
        "run",
        "run rocprofsys",
        "run --slurm=2",
        "run --emulate=gfx942",
    ],
)
def test_what_needs_linux_says_so_in_one_line(here, words):
    finished = rocmtest(*words.split(), expect=4 if words.startswith("run") else 1)
    (line,) = filter(None, finished.stdout.splitlines())
    assert "works only on Linux" in line
