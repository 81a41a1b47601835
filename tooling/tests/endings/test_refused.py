"""A run that cannot do its job leaves no green report, of its own or of an earlier run."""

import os
import sys

import pytest

from ctest.trees import test, tree_of
from endings.live import PLAIN_PYTEST, RUN, stored
from support import rocmtest, run, write_files

pytestmark = pytest.mark.usefixtures("tree")
PASSES = {"test_it.py": "def test_it(): pass"}


@pytest.mark.parametrize(
    ("launcher", "mistake", "env"),
    [
        (RUN, "--require=gpuu", {}),
        (RUN, "--no-such-flag", {}),
        (RUN, "no_such_test.py", {}),
        (RUN, "--ctest=nowhere", {}),
        (RUN, "@no-such-file", {}),
        (RUN, "-q", {"ROCPROFSYS_KEEP_TEST_OUTPUT": "perhaps"}),
        (PLAIN_PYTEST, "--require=gpuu", {}),
        (PLAIN_PYTEST, "--no-such-flag", {}),
    ],
)
@pytest.mark.parametrize("named", [True, False], ids=["named", "default"])
def test_earlier_reports_are_not_left_to_merge(tmp_path, tree, launcher, mistake, env, named):
    out = tmp_path / "out" if named else tree.root / "rocprof-sys-pytest-output"
    write_files(tmp_path, PASSES)
    command = [*launcher, "test_it.py", "--junit-xml=copy.xml", *["--output-dir=out"] * named]
    run(*command, cwd=tmp_path)
    assert stored(out)["exit_status"] == 0
    run(*command, mistake, cwd=tmp_path, env=env, expect=4)
    copy = tmp_path / "copy.xml"
    assert not copy.exists() or 'errors="1"' in copy.read_text()
    assert rocmtest("report", "merge", out, cwd=tmp_path, expect=None).returncode != 0


@pytest.mark.parametrize("launcher", [RUN, PLAIN_PYTEST], ids=["rocmtest", "pytest"])
@pytest.mark.parametrize(
    "conftest",
    [
        "import nonesuch",
        "import ctypes; ctypes.CDLL(None).exit(0)",
        "def pytest_configure(): 1 / 0",
    ],
)
def test_nor_by_a_run_that_dies_before_it_has_begun(tmp_path, launcher, conftest):
    write_files(tmp_path, {**PASSES, "options": "--output-dir=out\n--junit-xml=copy.xml"})
    run(*launcher, "test_it.py", "@options", cwd=tmp_path)
    run(*launcher, "test_it.py", "@options", "--markers", cwd=tmp_path)
    assert stored(tmp_path / "out")["exit_status"] == 0
    write_files(tmp_path, {"conftest.py": conftest})
    assert run(*launcher, "test_it.py", "@options", cwd=tmp_path, expect=None).returncode
    assert not (tmp_path / "copy.xml").exists() and not list(tmp_path.glob("out/results*"))


def test_a_slip_that_names_another_file_as_the_junit_one_leaves_it(tmp_path):
    write_files(tmp_path, PASSES)
    rocmtest("run", "--require=gpuu", "--junit-xml", "test_it.py", cwd=tmp_path, expect=4)
    assert (tmp_path / "test_it.py").read_text() == PASSES["test_it.py"]


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_a_required_gpu_that_is_absent_is_one_message(tmp_path, workers):
    marks = "@pytest.mark.gpu\n@pytest.mark.parametrize('_', range(9))\n"
    write_files(tmp_path, {"test_it.py": f"import pytest\n{marks}def test_it(_): pass"})
    arguments = ("test_it.py", "--require=gpu", "--output-dir=out", workers)
    shown = rocmtest("run", *arguments, cwd=tmp_path, expect=1).stdout
    result = stored(tmp_path / "out")
    assert shown.count("--require gpu: ") == 1 == len(result["faults"])
    assert not result["results"] and len(result["not_started"]) == 9


def test_a_full_output_disk(tmp_path):
    """Only the output folder is full, as /dev/full is."""
    fill = "for name in ('results.json', 'report.html'): os.symlink('/dev/full', f'out/{name}')"
    write_files(tmp_path, {"test_it.py": f"import os\ndef test_it():\n    {fill}"})
    arguments = ("test_it.py", "--output-dir=out", "--junit-xml=copy.xml")
    shown = rocmtest("run", *arguments, cwd=tmp_path, expect=3).stdout
    junit = (tmp_path / "copy.xml").read_text()
    assert "Report:" not in shown and "No space left" in shown
    assert 'name="test_it"' in junit and "No space left" in junit


ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
STRICT = {"LC_ALL": "C.UTF-8", "PYTHONIOENCODING": "utf-8:strict"}


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
@pytest.mark.parametrize(
    ("name", "env"),
    [(b"caf\xe9", STRICT), ("café".encode(), {"LC_ALL": "C"}), ("café".encode(), ASCII)],
    ids=["Latin-1", "LC_ALL=C", "ASCII"],
)
def test_a_folder_whose_name_the_locale_cannot_spell(tmp_path, name, env, workers):
    here = tmp_path / os.fsdecode(name)
    source = "def test_a(run_program): run_program(['sh', '-c', 'pwd; false'])\ndef test_b(): pass"
    write_files(here, {f"{here.name}/test_it.py": source})
    # CTest's own list garbles a name that is not UTF-8.
    ctest = tree_of(
        (tmp_path if env is STRICT else here) / "ct",
        test("naïve", "pwd; false"),
        test("fine", "true"),
    )
    arguments = (
        here.name,
        f"--ctest={ctest}",
        "--output-dir=out",
        "--junit-xml=copy.xml",
        "-v",
        workers,
    )
    shown = run(sys.executable, "-m", "rocmtest", "run", *arguments, cwd=here, env=env, expect=1)
    merged = rocmtest("report", "merge", here / "out", cwd=here, env=env, expect=1)
    for text in (shown.stdout, merged.stdout):
        assert "Traceback" not in text and "INTERNALERROR" not in text and "Unicode" not in text
    for folder in ("out", "merged-results"):
        outcomes = sorted(stored(here / folder)["outcomes"].values())
        assert outcomes == ["failed", "failed", "passed", "passed"], shown.stdout


def test_a_ctest_tree_whose_name_is_not_utf8(tmp_path):
    tree = tree_of(tmp_path / os.fsdecode(b"caf\xe9"), test("fine", "true"))
    assert "is not UTF-8" in rocmtest("run", "--ctest", tree, cwd=tmp_path, expect=4).stdout
