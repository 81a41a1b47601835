"""Modules written for the profiler's own pytest suite, under our one-line conftest.py."""

import shutil
import sqlite3
import sys
from contextlib import closing

import pytest

from profilers import stand_ins
from support import rocmtest, write_files
from traces import builders
from traces.builders import BEGIN, END, event

CONFTEST = "from rocmtest.plugin.rocprofsys import *"
HEADER = "from conftest import RocprofsysTest, check_use_rocpd, get_rocprof_config"


@pytest.fixture
def upstream(pytester, rocm):
    pytester.makeconftest(CONFTEST)
    return rocm


def test_the_base_class_and_the_names_that_modules_import(upstream, tree, outcomes):
    source = f"""
        {HEADER}
        import os, pytest
        from rocprofsys import GPUInfo

        CORES = get_rocprof_config().capabilities.num_procs

        @pytest.mark.class_name("the-tool")
        class TestTool(RocprofsysTest):
            @pytest.mark.parametrize("mode", ["sys_run"])
            def test_first_run(self, mode, gpu_info, test_output_base):
                result = self.run_test(mode, target="foreign", run_args=["env"])
                self.assert_regex(result, mode, sys_run_pass_regex=["INSTRUCTIONS=64.*all done"])
                assert self.test_output_dir == test_output_base / "the-tool-first-run-sys-run"
                assert self.library_path == "{upstream}/lib" and not check_use_rocpd()
                assert isinstance(gpu_info, GPUInfo) and CORES == os.cpu_count()
                assert self.num_threads == min(CORES + CORES // 2, 12)

            def test_targets(self, rocprof_config):
                assert str(rocprof_config.rocprofsys_lib_dir) == "{upstream}/lib"
                found = rocprof_config.get_target_executable("foreign")
                assert str(found) == "{tree.examples_dir}/foreign"
                with pytest.raises(FileNotFoundError, match="ours is not in"):
                    rocprof_config.get_target_executable("ours")

            @pytest.mark.gpu
            def test_gpu(self):
                pass
    """
    found = outcomes(source)
    assert found.pop("gpu").startswith("skipped: needs an AMD GPU")
    assert found == {"first_run[sys_run]": "passed", "targets": "passed"}
    assert list(outcomes(None, "-k", "the-tool-first", "-m", "sys_run")) == ["first_run[sys_run]"]
    assert "rocprofsys" not in sys.modules


def test_without_a_profiler_or_a_build_they_collect_and_skip(tmp_path, monkeypatch):
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    module = f"""
        {HEADER}
        import pytest
        CORES = get_rocprof_config().capabilities.num_procs

        @pytest.mark.python_versions
        class TestIt(RocprofsysTest):
            def test(self, python_version): pass
    """
    files = {"conftest.py": CONFTEST, "test_it.py": module, "test_pytest_impl.py": "import gone"}
    write_files(tmp_path / "tests/pytest", files)
    result = rocmtest("run", "tests/pytest", cwd=tmp_path, expect=5)
    assert "1  rocprofiler-systems is not in" in result.stdout
    assert "1  it tests the harness that rocmtest replaces" in result.stdout
    assert "Warning" not in result.stdout


@pytest.mark.parametrize("imports", ["prepend", "importlib"])
def test_it_applies_to_its_own_folder_alone(rocm, pytester, outcomes, imports):
    body = """
        def test_{}(run_test, assert_regex):
            assert_regex(run_test("sys_run", "foreign", ["echo a"]), pass_regex=["^stand.*done"])
    """
    files = {
        "theirs/conftest.py": CONFTEST,
        "theirs/test_a.py": body.format("theirs"),
        "theirs/test_c.py": HEADER,
    }
    write_files(pytester.path, files | {"ours/test_b.py": body.format("ours")})
    found = outcomes(None, f"--import-mode={imports}")
    assert "nothing matches" in found.pop("ours") and found == {"theirs": "passed"}


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_test_waits_for_the_files_of_another(upstream, pytester, outcomes, monkeypatch, workers):
    monkeypatch.setenv("ROCPROFSYS_KEEP_TEST_OUTPUT", "OFF")
    reader = """
        import pytest

        @pytest.mark.depends_on("writer-kept", "writer-dropped")
        def test_reads(test_output_base):
            assert (test_output_base / "writer-kept/made").exists()
            assert not (test_output_base / "writer-dropped").exists()
    """
    writer = f"""
        {HEADER}
        import pytest

        class TestWriter(RocprofsysTest):
            @pytest.mark.preserve("made")
            def test_kept(self):
                self.run_test("baseline", "foreign", ["sleep 0.3; touch made"])

            @pytest.mark.serialize
            def test_dropped(self, request):
                assert request.node.get_closest_marker("exclusive")
    """
    pytester.makepyfile(test_a=reader, test_b=writer)
    assert list(outcomes(None, "-n", workers).values()) == ["passed"] * 3


def test_patterns_meet_the_printout_that_they_were_written_for(upstream, expect_outcomes):
    note = [{"name": "source", "string_value": "a.out"}]
    packets = [event(1, BEGIN, "main", categories=["host"])]
    packets += [event(2, BEGIN, "work", categories=["host"], debug_annotations=note)]
    trace = builders.serialize(*packets, event(3, END), event(4, END))
    (upstream / "prepared/merged.proto").write_bytes(trace)

    def check(arguments):
        run = "run_test('sys_run', 'foreign')"
        return f"assert_perfetto({run}, perfetto_file='merged.proto', {arguments})"

    annotation = r"[r'key\s*::\s*debug\.source', r'string_value\s*::\s*a.out']"
    rows = [
        (
            check(r"pass_regex=[r'\|_work\s+\|\s+1\s+\|\s+1\s+\|', 'merged.proto validated']"),
            "passed",
        ),
        (check(f"key_names=['source'], key_counts=[1], pass_regex={annotation}"), "passed"),
        (check("categories=['host', 'user'], labels=['work']"), "passed"),
        (check("categories=['user'], labels=['work']"), "failure", "expected category 'user'"),
        (check("categories=['user'], fail_regex=['work']"), "passed"),
        (check("categories=['user'], pass_regex=['work']"), "failure", "nothing matches"),
        (check("categories=['host'], fail_regex=['work']"), "failure", "must not occur"),
        (check("categories=['user']"), "failure", "expected category 'user'"),
    ]
    expect_outcomes("run_test, assert_perfetto", rows)


def test_one_database_of_several_may_meet_the_rules(upstream, tree, expect_outcomes):
    with closing(sqlite3.connect(builders.write_rocpd(upstream / "good.db"))) as database:
        database.execute("CREATE TABLE rocpd_extra (a)")
    builders.write_rocpd(upstream / "prepared/rocpd-1.db")
    rule = '{"required_tables": [{"name": "rocpd_extra", "min_rows": 0}]}'
    write_files(upstream, {"rules.json": rule})
    add = f"shutil.copy('{upstream}/good.db', r.output_dir / 'rocpd-2.db')"
    run, check = (
        "r = run_test('sys_run', 'foreign')",
        f"assert_rocpd(r, rules_files=['{upstream}/rules.json'])",
    )
    rows = [(f"{run}; {add}; {check}", "passed"), (f"{run}; {check}", "failure", "rocpd_extra")]
    no_gpu = [(f"{run}; {check}", "skipped", "need an AMD GPU and ROCm 7.0")]
    expect_outcomes("run_test, assert_rocpd", no_gpu)
    stand_ins.add_amd_gpu(upstream, tree)
    write_files(upstream, {".info/version": "7.0.0"})
    rows.append(("assert check_use_rocpd()", "passed"))
    expect_outcomes("run_test, assert_rocpd", rows, header=f"import shutil\n{HEADER}")


def test_python_versions(upstream, tree, tmp_path, outcomes, monkeypatch):
    package = "lib/python3/site-packages/rocprofsys"
    write_files(upstream, {f"{package}/lib.cpython-3{minor}-x.so": "" for minor in (97, 98, 99)})
    for folder, version in (("named", "3.98"), ("hinted", "3.98"), ("hinted", "3.99")):
        write_files(tmp_path, {f"{folder}/bin/python{version}": f"#!/bin/sh\necho {folder}"})
    monkeypatch.setenv("ROCPROFSYS_PYTHON_HINTS", f"/nowhere; {tmp_path}/hinted/bin")
    source = """
        import pytest

        @pytest.mark.python_versions
        def test_it(python_version, run_test):
            result = run_test("python", "foreign", finished_regex="", python_version=python_version)
            pytest.skip(result.test_output)
    """
    found = outcomes(source, f"--python-root-dirs={tmp_path}/named")
    assert {name: said.split()[1] for name, said in found.items()} == {
        "it[3.98]": "named",
        "it[3.99]": "hinted",
    }
    found = outcomes(None, "--python-versions=3.96;3.97")
    assert "are for 3.97, 3.98, 3.99, not 3.96" in found["it[3.96]"]
    assert "need python3.97" in found["it[3.97]"]


@pytest.mark.skipif(not shutil.which("mpiexec"), reason="needs MPI")
def test_launchers(upstream, tree, expect_outcomes, monkeypatch, tmp_path):
    for layer in ("oob", "btl"):
        monkeypatch.setenv(f"OMPI_MCA_{layer}_tcp_if_include", "lo")
    write_files(tree.examples_dir, {"linked": f"{stand_ins.FOREIGN_WORKLOAD}# libmpi.so"})

    def copies(target, keywords="launcher='mpi', num_procs=2"):
        return f"run_test('sys_run', {target!r}, {keywords}).test_output.count('all done')"

    optional = "@pytest.mark.mpi_optional('any')\n"
    rows = [
        (f"assert {copies('foreign')} == 2", "passed"),
        (f"{optional}assert {copies('foreign')} == 1", "passed"),
        (f"{optional}assert {copies('linked')} == 2", "passed"),
        (copies("foreign", "num_procs=2"), "failure", "num_procs needs a launcher"),
        (copies("foreign", "launcher='srun', num_procs=2"), "failure", "choose from mpi, shmem"),
    ]
    expect_outcomes("run_test", rows)


def test_a_launcher_that_drops_the_separator(upstream, expect_outcomes, monkeypatch):
    oshrun = """#!/bin/sh
    [ "$1" = --version ] && echo 'oshrun (other) 5.1.0' && exit
    shift 2
    for word do shift; [ "$word" = -- ] || set -- "$@" "$word"; done
    exec "$@"
    """
    write_files(upstream, {"launchers/oshrun": oshrun})
    monkeypatch.setenv("PATH", f"{upstream}/launchers", prepend=":")
    run = "run_test('sys_run', 'foreign', ['echo $((6 * 7))'], launcher='shmem', num_procs=1)"
    rows = [
        (f"@pytest.mark.shmem\nassert '42' in {run}.test_output.splitlines()", "passed"),
        ("@pytest.mark.oshrun_min_version('5.0')\npass", "passed"),
        ("@pytest.mark.oshrun_min_version('5.2')\npass", "skipped", "this is 5.1.0"),
    ]
    expect_outcomes("run_test", rows)
