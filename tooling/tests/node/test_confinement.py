"""A test that chooses devices by itself still runs on the ones that its result names."""

import pytest

from ctest.trees import ours, results_in, test, tree_of
from rocmtest.engine.confinement import within_lease
from rocmtest.engine.sandbox import Sandbox
from support import rocmtest, write_files

ONE = {"RESOURCE_GROUPS": "gpus:1"}
SHOW = "echo sees $CUDA_VISIBLE_DEVICES"
#: As the launcher of rapids-cmake does, it takes the id for a number of the machine's.
LAUNCHER = """
    string(REGEX MATCH "^id:([^,]+)," found "$ENV{CTEST_RESOURCE_GROUP_0_GPUS}")
    set(ENV{CUDA_VISIBLE_DEVICES} "${CMAKE_MATCH_1}")
    execute_process(COMMAND sh -c "echo sees GPU-$CUDA_VISIBLE_DEVICES")
"""


def devices_seen(results):
    """By each test: what its program saw, and what its result names."""
    for name, result in results.items():
        (device,) = result["attempts"][0]["devices"]
        with open(f"{result['folder']}/output.log") as log:
            yield name, log.read().split()[1:], [f"GPU-{device}"]


def test_every_way_for_a_ctest_test_to_choose(node):
    pin = "CUDA_VISIBLE_DEVICES"
    tree = tree_of(
        node / "tree",
        test("zero", SHOW, ENVIRONMENT=f"{pin}=0", **ONE),
        test("three", SHOW, ENVIRONMENT=f"{pin}=3,0", **ONE),
        test("uuid", SHOW, ENVIRONMENT_MODIFICATION=f"{pin}=set:GPU-0", **ONE),
        test("more", SHOW, ENVIRONMENT_MODIFICATION=f"{pin}=string_append:,GPU-0", **ONE),
        test("unset", SHOW, ENVIRONMENT_MODIFICATION=f"{pin}=unset:", **ONE),
        test("entry", SHOW, **ONE),
        f"add_test(word cmake -E env {pin}=0 sh -c [[{SHOW}]])\n",
        f"add_test(removed env -u {pin} sh -c [[{SHOW}]])\n",
        "add_test(copies cmake -P launch.cmake)\nadd_test(includes cmake -P outer.cmake)\n",
        "set_tests_properties(word removed copies includes PROPERTIES RESOURCE_GROUPS gpus:1)\n",
    )
    write_files(tree, {"launch.cmake": LAUNCHER, "outer.cmake": "include(./launch.cmake)"})
    write_files(node, {"rocmtest.toml": f'[[tests]]\nmatch = "::entry"\nenv = {{{pin} = "0"}}'})
    results = ours(tree, "--each-gpu", "--gpu-pool=1,2", "-n2", expect=0).results
    assert len(results) == 20
    assert not [each for each in devices_seen(results) if each[1] != each[2]]


def test_an_id_is_also_right_as_an_ordinal(node):
    show = "echo ${CUDA_VISIBLE_DEVICES:-all} $CUDA_DEVICE_ORDER $CTEST_RESOURCE_GROUP_0_GPUS"
    reads = "echo $CUDA_VISIBLE_DEVICES $CTEST_RESOURCE_GROUP_0_GPUS"
    copies = f"{show}; export CUDA_VISIBLE_DEVICES=$1"
    tree = tree_of(node / "tree", test("copies", copies, **ONE), test("reads", reads, **ONE))
    ours(tree, "--gpu-pool=2", expect=0)
    assert (node / "out/copies/output.log").read_text() == "all PCI_BUS_ID id:2,slots:1\n"
    assert (node / "out/reads/output.log").read_text() == "GPU-2 id:0,slots:1\n"


def test_a_python_tests_program(node):
    tests = f"""
        import pytest
        @pytest.mark.gpu
        def test_it(run_program):
            run_program(["sh", "-c", "{SHOW}"], env={{"CUDA_VISIBLE_DEVICES": "0"}})
    """
    write_files(node, {"test_it.py": tests})
    rocmtest("run", "test_it.py", "--gpu-pool=3", "--output-dir=out", cwd=node)
    assert list(devices_seen(results_in(node / "out"))) == [("test_it", ["GPU-3"], ["GPU-3"])]


@pytest.mark.parametrize(
    ("own", "leased", "given"),
    [
        ("1,0", "4,5", "5,4"),
        ("1", "4,5", "5"),
        ("5", "4,5", "5"),
        ("0,1", "1,2", "1,2"),
        ("6,7", "4,5", "4,5"),
        ("0, 1,2,3", "4", "4"),
        ("0,-1,1", "4,5", "4"),
        *((hiding, "4", hiding) for hiding in ("", "-1", "none", "99")),
    ],
)
def test_a_choice_among_the_leased_devices(own, leased, given):
    assert within_lease(own, leased) == given


@pytest.mark.parametrize(("own", "is_hidden"), [("1", False), ("", True), ("-1", True)])
def test_on_amd_each_layer_is_confined_and_hiding_is_noticed(tmp_path, own, is_hidden):
    sandbox = Sandbox(str(tmp_path / "test"), {}, timeout=60)
    sandbox.variables = {"ROCR_VISIBLE_DEVICES": "5", "HIP_VISIBLE_DEVICES": "0"}
    env = {"ROCR_VISIBLE_DEVICES": "2", "HIP_VISIBLE_DEVICES": own}
    finished = sandbox.run(
        ["/bin/sh", "-c", "echo $ROCR_VISIBLE_DEVICES $HIP_VISIBLE_DEVICES"], env=env
    )
    assert finished.log.text().split() == (["5", *own.split()] if is_hidden else ["5", "0"])
    assert sandbox.hid_its_gpus == is_hidden
