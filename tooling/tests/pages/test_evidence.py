"""What report.html has of real failures: their fatal lines, attempts and commands."""

import os
import sys

import pytest

pytest.importorskip("selenium")

from ctest.trees import test as entry
from ctest.trees import tree_of
from support import rocmtest, run, write_files

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the tests are shell scripts")
SUITE = {
    "lib/helper.py": "",
    "test_broken.py": "import helper\nimport no_such_module",
    "test_gpus.py": """
        import os, pytest, helper

        @pytest.mark.gpu
        @pytest.mark.parametrize("number", range(2))
        def test_on_gpu(number, run_program):
            run_program(["sh", os.path.join(os.path.dirname(__file__), "on-gpu.sh")])
        """,
    # Each waits until both GPUs are in use, unless that has happened before.
    "on-gpu.sh": """
        cd "$(dirname "$0")"; gpu=${ROCR_VISIBLE_DEVICES:-$CUDA_VISIBLE_DEVICES}
        touch held$gpu; until [ -e held1 -a -e held2 ]; do sleep 0.02; done
        [ $gpu != 2 ] || { echo "error: GPU 2 is bad"; exit 1; }
        """,
}


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")

    def buried(line):
        return f"seq 30000; echo '{line}'; seq 30000"

    tree_of(
        folder / "build",
        entry("fault", buried("Memory access fault by GPU node-2") + "; exit 1"),
        entry("check", "echo FATAL; " + buried("a.c:7:sum:FAIL:  Expected 3") + "; exit 1"),
        entry("expression", buried("the sum is wrong"), FAIL_REGULAR_EXPRESSION="is wr"),
        entry("flaky", "[ -e once ] || { touch once; echo lost the race; exit 1; }"),
    )
    rocmtest("run", "--ctest=build", "--reruns=1", "--output-dir=out", cwd=folder, expect=1)
    return folder / "out/report.html"


def test_a_long_log_keeps_the_line_that_its_headline_quotes(page, logs, width):
    page.open(logs, width)
    assert set(page.texts("mark")) >= {
        "Memory access fault by GPU node-2",
        "a.c:7:sum:FAIL:  Expected 3",
        "the sum is wrong",
    }
    assert max(map(len, page.texts("pre"))) < 80_000 and page.fits_the_screen()


def test_the_failed_attempt_of_a_flaky_test_can_be_read(page, logs, width):
    page.open(logs, width)
    page.find("#tests a[href$=flaky]").click()
    assert "\nlost the race\n" in page.text(":target pre")
    page.open(page.find(":target .links a:not(.own)").get_property("href"))
    assert page.text("body").strip() == "lost the race"


def commands_in(page, report):
    page.open(report)
    found = "[...document.querySelectorAll('.failure .command pre')].map(e => e.textContent)"
    return page.ask(f"return {found}")


def test_a_python_failure_is_repeated_on_its_gpu_and_with_its_imports(page, tmp_path):
    write_files(tmp_path, SUITE)
    path = os.pathsep.join([os.environ["PYTHONPATH"], str(tmp_path / "lib")])
    words = ("run", ".", "-n2", "--gpu-pool=1,2", "--continue-on-collection-errors")
    rocmtest(*words, "--output-dir=out", env={"PYTHONPATH": path}, cwd=tmp_path, expect=1)
    of_import, of_gpu = commands_in(page, tmp_path / "out/report.html")
    assert "named 'no_such_module'" in run("sh", "-c", of_import, expect=None).stdout
    repeated = run("sh", "-c", of_gpu, expect=1).stdout
    assert "GPU 2 is bad" in repeated and "1 failed in" in repeated


@pytest.mark.parametrize("needs", [{}, {"FIXTURES_REQUIRED": "f"}], ids=["alone", "with a fixture"])
def test_a_native_failure_is_repeated_on_its_gpu(page, tmp_path, needs):
    write_files(tmp_path, SUITE)
    tests = (entry(name, "sh ../on-gpu.sh", **needs) for name in "ab")
    tree_of(tmp_path / "build", entry("setup", "echo done", FIXTURES_SETUP="f"), *tests)
    words = ("run", "--ctest=build", "-n2", "--gpus=1", "--gpu-pool", "1,2", "--output-dir=out")
    rocmtest(*words, cwd=tmp_path, expect=1)
    (command,) = commands_in(page, tmp_path / "out/report.html")
    assert "GPU 2 is bad" in run("sh", "-c", command, expect=1).stdout
