"""Which profiler and which workloads a run uses."""

import json
import sys

import pytest

from profilers import stand_ins
from rocmtest.config.settings import Settings
from rocmtest.profilers.bindings import find_python
from rocmtest.profilers.errors import Absent, ProfilerError
from rocmtest.profilers.installation import ROCPROFSYS, find_installation
from rocmtest.profilers.workloads import Workload, Workloads
from rocmtest.workspace.tree import SHARE, UnderTest
from support import write_files


@pytest.fixture
def find(tmp_path, tree):
    def run(named=None, **variables):
        path = f"{tmp_path / 'on-path/bin'}:/usr/bin:/bin"
        settings = Settings.read({"ROCM_PATH": str(tmp_path / "rocm"), "PATH": path, **variables})
        return find_installation(ROCPROFSYS, UnderTest(named, False, tree), settings)

    return run


def test_the_tree_comes_before_rocm_and_rocm_before_path(find, tmp_path, tree):
    for root in (tmp_path / "on-path", tmp_path / "rocm", tree.root):
        stand_ins.install(root)
        assert find().root == root
    assert find(stand_ins.install(tmp_path / "named")).root == tmp_path / "named"
    assert find().version == "9.8.7"


def test_path_is_not_searched_when_a_tree_is_named(find, tmp_path, tree):
    stand_ins.install(tmp_path / "on-path")
    with pytest.raises(Absent, match="PATH is not searched"):
        find(tree.root)


def test_the_profilers_build_counts_beside_our_build_dir(find, tmp_path, tree):
    theirs = stand_ins.install(tmp_path / "theirs")
    assert find(tree.root, ROCPROFSYS_BUILD_DIR=str(theirs)).root == theirs


def test_links_on_path_lead_to_their_prefix(find, tmp_path):
    prefix = stand_ins.install(tmp_path / "prefix")
    (tmp_path / "on-path/bin").mkdir(parents=True)
    (tmp_path / "on-path/bin/rocprof-sys-run").symlink_to(prefix / "bin/rocprof-sys-run")
    write_files(prefix, {"lib/python3/x": "", "lib64/librocprof-sys.so.1": ""})
    assert find().lib_dir == prefix / "lib64"


def test_a_half_built_profiler_is_not_replaced_by_another(find, tmp_path, tree):
    stand_ins.install(tmp_path / "rocm")
    stand_ins.install(tree.root, ROCPROFSYS.tools[:-1])
    with pytest.raises(ProfilerError, match="incomplete: no runnable rocprof-sys-avail"):
        find()


@pytest.mark.parametrize(("script", "cause"), [("exit 127", "exited with 127"), ("", "no version")])
def test_a_tool_that_cannot_tell_its_version(script, cause, find, tree):
    write_files(stand_ins.install(tree.root), {"bin/rocprof-sys-run": f"#!/bin/sh\n{script}\n"})
    with pytest.raises(ProfilerError, match=cause):
        find().version  # noqa: B018


def test_python_bindings_choose_their_interpreter(find, tmp_path, tree):
    stand_ins.install(tree.root)
    with pytest.raises(Absent, match="no Python bindings"):
        find_python(find())
    package = "lib/python3/site-packages/rocprofsys"
    write_files(tree.root, {f"{package}/lib.cpython-399-x86_64-linux-gnu.so": ""})
    with pytest.raises(Absent, match=r"need python3\.99"):
        find_python(find())
    write_files(tmp_path, {"on-path/bin/python3.99": "#!/bin/sh\n"})
    assert find_python(find())[0].endswith("python3.99")
    write_files(tree.root, {f"{package}/lib.cpython-3{sys.version_info.minor}-x.so": ""})
    assert find_python(find()) == (sys.executable, (tree.root / package).parent)


def test_workloads_of_the_tree_come_before_ours_and_ours_before_rocms(tmp_path, tree):
    workloads = Workloads([tmp_path / "tested"], tree, tmp_path / "rocm")
    with pytest.raises(Absent, match="the workload transpose is not in"):
        workloads.program("transpose")
    for folder in (
        tmp_path / "rocm" / SHARE / "examples",
        tree.examples_dir,
        tmp_path / "tested/examples/transpose",
    ):
        write_files(folder, {"transpose": ""})
        assert workloads.program("transpose").path == folder / "transpose"
    with pytest.raises(Absent, match="videos"):
        workloads.media("videos")
    write_files(tmp_path, {"tested/videos/a.mp4": ""})
    assert workloads.media("videos") == tmp_path / "tested/videos"


def test_a_workload_that_failed_to_build_is_no_reason_to_skip(tmp_path, tree):
    listed = json.dumps({"format": 1, "workloads": ["transpose"]})
    write_files(tree.examples_dir, {"rocmtest-workloads.json": listed})
    write_files(tmp_path, {"rocm/bin/transpose": ""})
    with pytest.raises(ProfilerError, match="failed to build"):
        Workloads([], tree, tmp_path / "rocm").program("transpose")


@pytest.mark.parametrize(
    ("targets", "expected"),
    [(["gfx90a:xnack-", "gfx1100"], {"gfx90a", "gfx1100"}), (["gfx90a", "gfx11-generic"], set())],
)
def test_architectures(targets, expected, tmp_path):
    (tmp_path / "a").write_text("\0".join(f"hipv4-amdgcn-amd-amdhsa--{t}" for t in targets))
    assert Workload(tmp_path / "a").architectures == expected


def test_show_config_names_the_installation(rocm, outcomes):
    outcomes("def test_a(): pass", "--show-config")
    outcomes.result.stdout.fnmatch_lines(
        [f"*rocprofiler-systems: 9.8.7 in {rocm}/bin, *named by ROCM_PATH", "*rocprofv3: none (*"]
    )


def test_the_named_tree_may_hold_nothing_of_ours(rocm, tmp_path, monkeypatch, expect_outcomes):
    prefix = stand_ins.install(tmp_path / "prefix")
    monkeypatch.setenv("ROCPROFSYS_INSTALL_DIR", str(prefix))
    used = f"assert run_test('sys_run', 'ours').command[0] == '{prefix}/bin/rocprof-sys-run'"
    rows = [(used, "passed"), ("@pytest.mark.build_only\npass", "skipped", "build tree")]
    expect_outcomes("run_test", rows)
