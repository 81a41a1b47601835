"""No inherited value reaches the terminal or a file. All of the values here are made up."""

import os

import pytest

from ctest.trees import ours, results_in, test, tree_of
from profilers import stand_ins
from rocmtest.process.secrets import public_name, secrets_in, shell_words
from support import rocmtest, run, write_files

#: What every secret value has in it.
MARK = "zq7made"
#: Most of these names say nothing, and some start as the runtimes' own variables do.
NAMES = (
    *("A", "AAA_LOGIN", "REGISTRY_CREDS", "DEPLOY_PSW", "AMD_NEXUS_PSW", "AMD_LOGIN", "ROCM_SSO"),
    *("HIP_SITE", "MPI_LICENCE", "I_MPI_SITE_PSW", "OMPI_SITE", "with.dot"),
)
SECRETS = {name: f"{MARK}-{number}-up" for number, name in enumerate(NAMES)}
SECRETS["BENCHMARK_DB_URL"] = f"http://127.0.0.1:1/?t={MARK}"
ENV = {**SECRETS, "GONE": "here", "HSA_XNACK": "1"}


def leaks_in(shown, folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert {"junit.xml", "report.html", "results.json", "repeat.sh"} <= {f.name for f in files}
    found = [str(path) for path in files if MARK.encode() in path.read_bytes()]
    return found + [line for line in shown.splitlines() if MARK in line]


def test_ctest_tests_that_unset_and_extend_variables(tmp_path):
    line = 'echo "${GONE-unset} $OWN $HSA_XNACK ${#AMD_LOGIN}"; exit 3'
    changes = "GONE=unset:;AMD_LOGIN=string_append:++"
    tree = tree_of(
        tmp_path / "tree", test("it", line, ENVIRONMENT="OWN=1", ENVIRONMENT_MODIFICATION=changes)
    )
    env = {**ENV, "ROCMTEST_CACHE_DIR": tmp_path / "cache"}
    finished = ours(tree, "--show-config", env=env, expect=1)
    assert not leaks_in(finished.stdout, tmp_path)
    script, said = tmp_path / "out/it/repeat.sh", "unset 1 1 14\n"
    assert said in finished.results["it"]["output"]
    assert run(script, env={**ENV, "HSA_XNACK": None}, expect=3).stdout == said
    refused = run(script, expect=None)
    assert refused.returncode not in (0, 3) and "AMD_LOGIN" in refused.stdout


@pytest.mark.parametrize("workers", [[], ["-n1"]])
def test_python_tests(tmp_path, workers):
    tests = """
        import os

        def test_unsets(run_program, monkeypatch):
            monkeypatch.delenv("GONE")
            monkeypatch.setenv("OWN", "its own value")
            run_program(["sh", "-c", 'echo "${GONE-unset} $OWN"; exit 3'])

        def test_copies(run_program):
            env = {"COPY": "user:" + os.environ["AAA_LOGIN"], "OTHER": os.environ["with.dot"]}
            run_program(["false", "--login=" + os.environ["FROM_A_FILE"]], env=env)

        def test_cannot_start(run_program):
            run_program(["no-such-program"])
    """
    loader = f"""
        import os, pytest

        @pytest.hookimpl(tryfirst=True)
        def pytest_collection_modifyitems(): os.environ["FROM_A_FILE"] = "{MARK}-late"
    """
    write_files(tmp_path, {"test_it.py": tests, "conftest.py": loader})
    words = ("run", "test_it.py", "--output-dir=out", "--tb=long", *workers)
    shown = rocmtest(*words, env=ENV, cwd=tmp_path, expect=1).stdout
    assert "3 failed" in shown and not leaks_in(shown, tmp_path / "out")
    script = f"{results_in(tmp_path / 'out')['test_unsets']['folder']}/repeat.sh"
    assert run(script, env=ENV, expect=3).stdout == "unset its own value\n"


def test_an_inherited_filter_of_googletest(sample, tmp_path):
    tree = tree_of(
        tmp_path / "tree", f"add_test(cases [[{sample}]] --gtest_filter=Bad.Asserts:Good.First)"
    )
    finished = ours(tree, "--gtest-filter=Bad.*", env={**ENV, "GTEST_FILTER": "*"}, expect=1)
    assert not leaks_in(finished.stdout, tmp_path)


def test_a_profiler_that_writes_down_its_environment(tmp_path, tree):
    tests = """
        def test_it(run_test): run_test("sys_run", "ours", ["env | tee metadata.json", "exit 3"])
    """
    write_files(tree.examples_dir, {"ours": stand_ins.WORKLOAD})
    write_files(tmp_path, {"test_it.py": tests})
    env = {**ENV, "ROCM_PATH": stand_ins.install(tmp_path / "rocm"), "OPAL_PREFIX": "/opt/mpi"}
    shown = rocmtest("run", "test_it.py", "--output-dir=out", env=env, cwd=tmp_path, expect=1)
    assert not leaks_in(shown.stdout, tmp_path / "out")
    script = f"{results_in(tmp_path / 'out')['test_it']['folder']}/repeat.sh"
    again = run(script, env=env, expect=None).stdout
    assert "OPAL_PREFIX=/opt/mpi" in again and MARK not in again


def test_the_debugger_leaves_none(faulty, gdb, tmp_path):
    tests = f"""
        import os
        def test_it(run_program): run_program(["{faulty}", "crash", os.environ["A"]])
    """
    write_files(tmp_path, {"test_it.py": tests})
    shown = rocmtest("run", "test_it.py", "--output-dir=out", env=ENV, cwd=tmp_path, expect=1)
    assert not leaks_in(shown.stdout, tmp_path / "out")


def test_the_name_of_a_file_is_no_secret(tmp_path):
    secrets = secrets_in({"JOB": tmp_path.name, "HOME": str(tmp_path.parent)})
    words = [f"{tmp_path}/new", f"--to=xml:{tmp_path}/new.xml"]
    assert shell_words(words, secrets) == " ".join(words)
    assert tmp_path.name not in shell_words([f"--as={tmp_path.name}"], secrets)


def test_a_wrappers_public_name_tells_arguments_apart_and_shows_none():
    def name(*words, **env):
        return public_name([f"{os.sep}bin{os.sep}tool", *words], secrets_in(env))

    assert name() == "tool" and name("-N0") != name("-N1")
    assert MARK not in name(MARK)
    assert name(f"{MARK}-old", A=f"{MARK}-old") == name(f"{MARK}-new", A=f"{MARK}-new")
