"""The `run_test` fixture: its commands, its environment, and what it accepts as a pass."""

import shutil

import pytest

from profilers import stand_ins
from support import write_files

TOLD = """
def told(result):
    lines = result.test_output.replace(str(result.output_dir), "OUT").splitlines()
    path = str(result.workload.path)
    return [line[10:].replace(path, "EXE") for line in lines if line.startswith("stand-in: ")]
"""


def test_each_mode_has_its_command(rocm, expect_outcomes):
    keywords = "sample_args=[1], sysrun_args=[2], rewrite_args=[3], instrument_args=[4], "
    keywords += "causal_mode='line', causal_args=[5]"
    listing = "--print-instrumented functions"
    commands = {
        "baseline": [],
        "sampling": ["rocprof-sys-sample 1 -- EXE true"],
        "sys_run": ["rocprof-sys-run 2 -- EXE true"],
        "binary_rewrite": [
            f"rocprof-sys-instrument -o OUT/ours.inst 3 {listing} -- EXE",
            "rocprof-sys-run -- OUT/ours.inst true",
        ],
        "runtime_instrument": [f"rocprof-sys-instrument 4 {listing} -- EXE true"],
        "causal": ["rocprof-sys-causal --reset -m line 5 -- EXE true"],
    }
    rows = [
        (f"assert told(run_test({mode!r}, 'ours', ['true'], {keywords})) == {lines}", "passed")
        for mode, lines in commands.items()
    ]
    replaced = "run_test('baseline', 'ours', ['b'], command=['echo', 'a']).test_output == 'a b\\n'"
    rows += [
        (f"assert {replaced}", "passed"),
        (
            "assert 'v9.8.7' in run_test('baseline', 'rocprof-sys-run', ['--version']).test_output",
            "passed",
        ),
        ("run_test('python', 'ours')", "skipped", "no Python bindings"),
        ("run_test('sample', 'ours')", "failure", "choose from baseline, sampling"),
        ("run_test('sampling', 'ours', sampler_args=[])", "failure", "takes no sampler_args"),
        ("run_test('sampling', 'ours', '1 2')", "failure", "run_args must be a list"),
    ]
    expect_outcomes("run_test", rows, header=TOLD)


def test_the_later_names_and_arguments(rocm, expect_outcomes, monkeypatch):
    keywords = "sampling_args=[1], sys_run_args=[2], binary_rewrite_args=[3], "
    keywords += "runtime_instrument_args=[4], pre_run_args=['env']"
    listing = "--print-instrumented functions"
    commands = {
        "sampling": ["rocprof-sys-sample 1 -- env EXE"],
        "sys_run": ["rocprof-sys-run 2 -- env EXE"],
        "binary_rewrite": [
            f"rocprof-sys-instrument -o OUT/ours.inst 3 {listing} -- EXE",
            "rocprof-sys-run -- env OUT/ours.inst",
        ],
        "runtime_instrument": [f"rocprof-sys-instrument 4 {listing} -- env EXE"],
    }
    rows = [
        (f"assert told(run_test({mode!r}, 'ours', {keywords})) == {lines}", "passed")
        for mode, lines in commands.items()
    ]
    bare = "run_test('baseline', 'ours', ['env'], {'A': 1}, no_base_env=True).test_output"
    rows += [
        (f"assert 'A=1' in {bare} and 'ROCPROFSYS_TRACE' not in {bare}", "passed"),
        ("run_test('sampling', 'ours', sample_args=[], sampling_args=[])", "failure", "only one"),
    ]
    expect_outcomes("run_test", rows, header=TOLD)


@pytest.mark.parametrize(("value", "said"), [("0.1", "timed out"), ("5m", "a number of seconds")])
def test_one_timeout_for_all(rocm, expect_outcomes, monkeypatch, value, said):
    monkeypatch.setenv("ROCPROFSYS_CI_TIMEOUT", value)
    body = "@pytest.mark.timeout(100)\nrun_test('sys_run', 'ours', ['sleep 20'])"
    expect_outcomes("run_test", [(body, "failure", said)])


def test_a_config_file_has_what_the_profiler_accepts_in_one(rocm, expect_outcomes):
    variables = "lock_env | {'OTHER': 1}"
    names = "{{line.split('=')[0] for line in create_config_file({}).read_text().split()}}".format
    only_variables = "{'ROCPROFSYS_CI', 'ROCPROFSYS_VERBOSE', 'OTHER', 'OMP_NUM_THREADS'}"
    rows = [
        (f"assert 'ROCPROFSYS_TRACE_THREAD_LOCKS' in {names(variables)}", "passed"),
        (f"assert not {only_variables} & {names(variables)}", "passed"),
        (f"assert {only_variables} < {names(variables + ', skip_filter=True')}", "passed"),
    ]
    expect_outcomes("create_config_file, lock_env", rows)


def test_only_the_configuration_is_shown(rocm, pytester, run_suite):
    pytester.makepyfile("raise SystemError")
    result = run_suite("--show-config-only", "-q")
    assert "rocprofiler-systems: 9.8.7 in" in result.stdout.str() and result.ret == 0


def test_python_mode(rocm, tree, expect_outcomes):
    module = """
        import runpy, sys
        print("stand-in:", *sys.argv[1:])
        runpy.run_path(sys.argv[sys.argv.index("--") + 1])
    """
    write_files(rocm, {"lib/python3/site-packages/rocprofsys/__main__.py": module})
    write_files(tree.examples_dir, {"python/a.py": "print('rocmtest workload finished')"})
    wrapped = "told(run_test('python', 'a.py', [1], profile_args=['-b'], annotated=True))"
    rows = [
        (f"assert {wrapped} == ['-b --annotate-trace -- EXE 1']", "passed"),
        ("assert told(run_test('python', 'a.py', standalone=True)) == []", "passed"),
    ]
    expect_outcomes("run_test", rows, header=TOLD)
    assert not list(rocm.rglob("__pycache__"))


def test_a_pass_needs_evidence(rocm, expect_outcomes):
    def run(target, command, more=""):
        return f"run_test('sys_run', {target!r}, [{command!r}], {more})"

    hidden = "sysrun_args=['--hide-status']"
    silent = "sysrun_args=['--hide-status', '--write-nothing']"
    coloured = r"printf '### \033[01;31m%s\033[0m ###\n' ERROR"
    rows = [
        (run("ours", "exit 3"), "failure", "exited with 3"),
        (run("ours", "kill -SEGV $$", hidden), "failure", "never reached its end"),
        (run("ours", coloured), "failure", "reported a crash: ### ERROR ###"),
        (run("ours", "echo '0/2: [1 -> 2] A=b'"), "failure", "only 1 of 2 times"),
        (run("foreign", "true"), "passed"),
        (run("foreign", "kill -KILL $$", silent), "failure", "never finalized"),
        (run("foreign", "exit 3", f"{hidden}, finished_regex='all done'"), "failure", "matches"),
        (run("foreign", "true", "finished_regex='all done'"), "passed"),
        ("run_test('binary_rewrite', 'ours', rewrite_args=['--fail'])", "failure", "instrument on"),
        (f"assert not {run('ours', 'exit 3', hidden + ', fail_on_pass=True')}.success", "passed"),
        (run("ours", "true", "fail_on_pass=True"), "failure", "expected to fail"),
        (run("ours", "sleep 60", "fail_on_pass=True, timeout=0.1"), "failure", "timed out"),
        (run("ours", "exit 3", "skip_on_error=True, fail_message='odd'"), "skipped", "odd: "),
        (run("ours", "echo no link; exit 3", "skip_regex='no link'"), "skipped", "no link"),
        (run("absent", "true"), "skipped", "the workload absent is not in"),
        (run("/absent", "true"), "skipped", "does not exist"),
        (run("absent", "true", "fail_on_not_found=True"), "failure", "absent is not in"),
    ]
    expect_outcomes("run_test", rows)


@pytest.mark.parametrize("mode", ["sys_run", "causal"])
def test_a_launcher_cannot_hide_a_failure(rocm, expect_outcomes, mode):
    """The real tools exit with 0 under --fork, and for repeated causal runs."""
    run = f"run_test({mode!r}, 'ours', ['exit 3'], {mode}_args=['--hide-status']"
    rows = [
        (f"{run})", "failure", "exited with 0, but the workload never reached its end"),
        (f"assert {run}, fail_on_pass=True).returncode == 0", "passed"),
    ]
    expect_outcomes("run_test", rows)


def test_environment(rocm, outcomes, monkeypatch):
    ambient = {"ROCPROFSYS_TRACE": "OFF", "ROCPROFSYS_DEBUG": "1", "OMP_NUM_THREADS": "64"}
    ambient |= {"OMP_TOOL": "disabled", "LD_LIBRARY_PATH": "/site/lib"}
    ambient |= {"HIP_VISIBLE_DEVICES": "1", "ROCR_VISIBLE_DEVICES": "0,1", "OPAL_PREFIX": "/mpi"}
    for name, value in ambient.items():
        monkeypatch.setenv(name, value)
    source = f"""
        from rocmtest.plugin.attempt import sandbox_of

        def test_layers(run_test, request, test_output_dir):
            sandbox_of(request.node).variables["ROCR_VISIBLE_DEVICES"] = "the one assigned"
            result = run_test("sys_run", "ours", ["env"], {{"ROCPROFSYS_VERBOSE": 3}})
            seen = dict(line.partition("=")[::2] for line in result.test_output.splitlines())
            assert not seen.keys() & {{"ROCPROFSYS_DEBUG", "OMP_TOOL", "PYTHONPATH"}}
            assert seen.items() >= {{
                "ROCPROFSYS_TRACE": "ON",
                "ROCPROFSYS_VERBOSE": "3",
                "ROCPROFSYS_MONOCHROME": "ON",
                "ROCPROFSYS_ROOT": "{rocm}",
                "ROCPROFSYS_OUTPUT_PATH": str(test_output_dir),
                "PWD": str(test_output_dir),
                "OMP_NUM_THREADS": "2",
                "LD_LIBRARY_PATH": "{rocm}/lib:/site/lib",
                "HIP_VISIBLE_DEVICES": "1",
                "ROCR_VISIBLE_DEVICES": "the one assigned",
                "OPAL_PREFIX": "/mpi",
            }}.items()

        def test_runs_do_not_share_files(run_test):
            first = run_test("sys_run", "ours", ["touch perfetto-trace-7.proto a.json a.txt x.db"])
            second = run_test("sys_run", "ours")
            assert first.perfetto_file.name == "perfetto-trace-7.proto"
            assert [file.name for file in first.timemory_files] == ["a.json", "a.txt"]
            assert first.rocpd_file and first.duration > 0 and first.returncode == 0
            assert (second.perfetto_file, second.rocpd_file) == (None, None)

        def test_other_fixtures(run_test, collect_result, validation_rules_dir, flat_env, request):
            collect_result(run_test("sys_run", "ours", env=flat_env))
            assert len(sandbox_of(request.node).finished) == 1
            assert (validation_rules_dir / "transpose.json").is_file()
    """
    assert list(outcomes(source, "--monochrome").values()) == ["passed"] * 3


@pytest.mark.skipif(not shutil.which("mpiexec"), reason="needs MPI")
def test_real_mpi(rocm, expect_outcomes, monkeypatch):
    for layer in ("oob", "btl"):
        monkeypatch.setenv(f"OMPI_MCA_{layer}_tcp_if_include", "lo")
    steps = "[line.split()[0] for line in told(run_test('binary_rewrite', 'ours', mpi_ranks=3))]"
    one_dies = "['mkdir first && exit 3'], sysrun_args=['--hide-status']"
    rows = [
        (f"assert {steps} == ['rocprof-sys-instrument', *['rocprof-sys-run'] * 3]", "passed"),
        (f"run_test('sys_run', 'ours', {one_dies}, mpi_ranks=2)", "failure", "only 1 of 2 times"),
    ]
    expect_outcomes("run_test", rows, header=TOLD)


def test_without_a_launcher_nothing_runs_as_one_process(rocm, expect_outcomes, monkeypatch):
    monkeypatch.setenv("PATH", str(rocm))
    bodies = ["run_test('baseline', 'ours', mpi_ranks=2)", "@pytest.mark.mpi\npass"]
    expect_outcomes("run_test", [(body, "skipped", "mpiexec") for body in bodies])
    expect_outcomes("run_test", [(body, "failure", "mpiexec") for body in bodies], "--require=mpi")


def test_markers_with_a_gpu(rocm, tree, expect_outcomes):
    stand_ins.add_amd_gpu(rocm, tree, "gfx942")
    write_files(rocm, {".info/version": "7.0.2-41\n"})
    for arch in ("gfx942", "gfx1100"):
        write_files(tree.examples_dir, {arch: f"{stand_ins.WORKLOAD}# amdgcn-amd-amdhsa--{arch}\n"})
    gpu, category = "@pytest.mark.gpu\n", "@pytest.mark.run_if_gpu_category"
    rows = [
        (f"{gpu}@pytest.mark.amd_gpu\nrun_test('baseline', 'gfx942')", "passed"),
        (f"{gpu}run_test('baseline', 'gfx1100')", "skipped", "built for gfx1100"),
        (f"{gpu}run_test('baseline', 'gfx1100', no_check_target_arch=True)", "passed"),
        (f"{gpu}run_test('baseline', 'gfx1100', check_target_arch=False)", "passed"),
        (f"{gpu}run_test('baseline', 'gfx1100', check_target_arch=True)", "skipped", "gfx1100"),
        (f"{category}('not apu or instinct')\npass", "passed"),
        (f"{category}('radeon and instinct')\npass", "skipped", "needs a GPU that is"),
        (f"{category}('instinct or radon')\npass", "error", "is not made of"),
        (f"{category}('instinct or')\npass", "error", "is not made of"),
        ("@pytest.mark.rocm_min_version('7.0')\npass", "passed"),
        ("@pytest.mark.rocm_min_version('7.0.10')\npass", "skipped", "this is 7.0.2"),
        ("@pytest.mark.rocm_min_version('new')\npass", "error", "takes a version"),
    ]
    expect_outcomes("run_test", rows)


def test_markers_without_a_gpu(rocm, expect_outcomes):
    rows = [
        ("@pytest.mark.amd_gpu\npass", "skipped", "needs an AMD GPU"),
        ("@pytest.mark.run_if_gpu_category('radeon')\npass", "passed"),
        ("@pytest.mark.rocm_min_version('6')\npass", "skipped", "this is unknown"),
    ]
    expect_outcomes("run_test", rows)
