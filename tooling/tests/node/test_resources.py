"""Resource files and gpu_memory, in whole runs on a machine that seems to have four GPUs."""

import json
import re
from collections import Counter

import pytest

from ctest.trees import ctest_verdicts, ours, results_in, test, tree_of, verdicts
from rocmtest.config.fields import FieldError
from rocmtest.kinds.ctest.resources import read_resources, supply_of
from support import rocmtest, run, write_files

SHOW = "env | grep -E '^(CTEST_RESOURCE|CUDA_VIS)' | sort"


def spec(**types):
    local = {k: [{"id": str(i), "slots": n} for i, n in each.items()] for k, each in types.items()}
    return json.dumps({"version": {"major": 1, "minor": 0}, "local": [local]})


def meeting(count):
    """A script that passes only if so many run at once."""
    return f"touch here.$$; until [ $(ls here.* | wc -l) -ge {count} ]; do sleep 0.02; done"


def variables(result):
    with open(f"{result['folder']}/output.log") as log:
        return dict(line.strip().split("=") for line in log)


def company(results):
    """For each test, the most tests that ran on its device at the start of any of them."""
    spans = {name: r["attempts"][0] for name, r in results.items()}

    def running_at(span):
        same = ((n, s) for n, s in spans.items() if s["devices"] == span["devices"])
        return [n for n, s in same if s["start"] <= span["start"] < s["start"] + s["seconds"]]

    groups = list(map(running_at, spans.values()))
    return {name: max(len(each) for each in groups if name in each) for name in spans}


@pytest.mark.parametrize("door", [[], ["-p", "no:cacheprovider"]], ids=["direct", "pytest"])
def test_slots_are_shared_within_leases(node, door):
    small = {"RESOURCE_GROUPS": "gpus:25", "TIMEOUT": 60}
    tree = tree_of(
        node / "tree",
        *(test(f"small{n}", f"{SHOW}; {meeting(8)}", **small) for n in range(12)),
        test("large", SHOW, RESOURCE_GROUPS="2,gpus:100"),
        test("huge", "true", RESOURCE_GROUPS="gpus:101"),
    )
    write_files(node, {"spec.json": spec(gpus=dict.fromkeys(range(4), 100))})
    options = "--resource-spec-file=spec.json", "--gpu-pool=1,3", "-n16", *door
    results = ours(tree, *options, expect=1).results
    huge = results.pop("huge")
    assert huge["outcome"] == "error" and "100 on GPU 1, 100 on GPU 3" in huge["message"]
    assert set(verdicts(results).values()) == {"passed"}
    large = variables(results.pop("large"))
    assert [large[f"CTEST_RESOURCE_GROUP_{n}_GPUS"] for n in "01"] == [
        "id:0,slots:100",
        "id:1,slots:100",
    ]
    assert max(company(results).values()) == 4
    for result in results.values():
        seen, (device,) = variables(result), result["attempts"][0]["devices"]
        assert seen["CTEST_RESOURCE_GROUP_0_GPUS"] == "id:0,slots:25"
        assert seen["CUDA_VISIBLE_DEVICES"] == f"GPU-{device}" and device in "13"


def test_other_resources_are_allotted_as_by_ctest(tmp_path):
    groups = ["ports:1", "2,cpus:2", "cpus:1,ports:1,cpus:3;ports:1", "cpus:2;cpus:2;cpus:3", ""]
    groups += ["cpus:5", "absent:1", "3,ports:1", "gpus:2", "ports:0"]
    tests = (
        test(f"t{n}", f"{SHOW} >seen.{n}", **({"RESOURCE_GROUPS": each} if each else {}))
        for n, each in enumerate(groups)
    )
    tree = tree_of(tmp_path / "tree", 'set(CTEST_RESOURCE_SPEC_FILE "spec.json")\n', *tests)
    resources = spec(ports={5002: 1, 5001: 1}, cpus={"a": 4, "b": 3}, gpus={7: 2})
    write_files(tree, {"spec.json": resources})

    def seen():
        found = {path.name: path.read_text() for path in tree.glob("seen.*")}
        for name in found:
            (tree / name).unlink()
        return found

    theirs = ctest_verdicts(tree, cwd=tree), seen()
    assert Counter(theirs[0].values()) == {"passed": 7, "failed": 3}
    assert (verdicts(ours(tree, expect=1).results), seen()) == theirs


def test_a_launcher_gets_the_machines_numbers_only_for_its_gpus(node):
    copies = f"{SHOW}; export CUDA_VISIBLE_DEVICES=$CTEST_RESOURCE_GROUP_0_GPUS"
    tree = tree_of(
        node / "tree",
        'set(CTEST_RESOURCE_SPEC_FILE "no such file")\n',
        test("both", copies, RESOURCE_GROUPS="gpus:1,ports:1"),
        test("neither", copies),
    )
    write_files(node, {"spec.json": spec(gpus={2: 1}, ports={0: 1})})
    results = ours(tree, "--resource-spec-file=spec.json", "--gpus=1", expect=0).results
    both = variables(results["both"])
    assert both["CTEST_RESOURCE_GROUP_0_GPUS"] == "id:2,slots:1"
    assert both["CTEST_RESOURCE_GROUP_0_PORTS"] == "id:0,slots:1"
    assert variables(results["neither"])["CUDA_VISIBLE_DEVICES"] == "GPU-0"


def test_a_fixture_generates_the_file(node):
    if tuple(map(int, re.findall(r"\d+", run("ctest", "--version").stdout)[:2])) < (3, 28):
        pytest.skip("needs ctest 3.28")
    generates = {"FIXTURES_SETUP": "spec", "GENERATED_RESOURCE_SPEC_FILE": node / "tree/spec.json"}
    uses = {"FIXTURES_REQUIRED": "spec", "RESOURCE_GROUPS": "gpus:30", "TIMEOUT": 60}
    tests = (test(f"t{n}", meeting(3), **uses) for n in range(5))
    tree = tree_of(node / "tree", test("generate", "cp new.json spec.json", **generates), *tests)
    write_files(tree, {"new.json": spec(gpus={2: 100}), "spec.json": spec(gpus={0: 1})})
    results = ours(tree, "-n8", expect=0).results
    del results["generate"]
    assert {tuple(r["attempts"][0]["devices"]) for r in results.values()} == {("2",)}
    assert max(company(results).values()) == 3

    write_files(tree, {"new.json": "{"})
    results = ours(tree, "-n8", expect=1).results
    assert verdicts(results) == ctest_verdicts(tree)
    assert "is not JSON" in results["generate"]["message"] and "fixture" in results["t0"]["message"]

    shown = rocmtest("run", "--ctest=tree", "--resource-spec-file=other.json", cwd=node, expect=4)
    assert "cannot read" in shown.stdout
    write_files(node, {"other.json": spec()})
    shown = rocmtest("run", "--ctest=tree", "--resource-spec-file=other.json", cwd=node, expect=4)
    assert "no other resource file" in shown.stdout


def test_tests_share_a_device_while_their_memory_fits(node):
    tree = tree_of(
        node / "tree",
        *(test(f"small{n}", meeting(3), TIMEOUT=60) for n in range(5)),
        test("whole", "sleep 0.1", RESOURCE_GROUPS="gpus:1"),
        test("huge", "false"),
    )
    entries = {"small*": "25GiB", "huge": "80GiB"}
    rules = (f'[[tests]]\nmatch = "::{k}"\ngpu_memory = "{v}"\n' for k, v in entries.items())
    write_files(node, {"rocmtest.toml": "".join(rules)})
    results = ours(tree, "-n8", "--gpu-pool=0", expect=0).results
    huge = results.pop("huge")
    assert huge["outcome"] == "skipped" and "81,920 MiB" in huge["message"]
    most = company(results)
    assert (most.pop("whole"), max(most.values())) == (1, 3)


def test_the_marker_of_a_python_test(node):
    tests = f"""
        import pytest
        @pytest.mark.gpu_memory("30GiB")
        @pytest.mark.parametrize("number", range(2))
        def test_it(number, run_program):
            run_program(["sh", "-c", "cd {node}; {meeting(2)}"], timeout=60)
    """
    write_files(node, {"test_it.py": tests, "test_bad.py": tests.replace('"30GiB"', "30")})
    rocmtest("run", "test_it.py", "-mgpu", "-n2", "--gpu-pool=3", "--output-dir=out", cwd=node)
    assert [r["attempts"][0]["devices"] for r in results_in(node / "out").values()] == [["3"]] * 2
    assert "gpu_memory is '30'" in rocmtest("run", "test_bad.py", cwd=node, expect=4).stdout


@pytest.mark.parametrize(
    ("ids", "visible", "listed"),
    [
        ("01", "45", "45"),
        ("45", "45", "45"),
        ("0123456", "54", "45"),
        ("0", "10", "1"),
        ("7", "0", ""),
    ],
)
def test_the_device_that_an_id_stands_for(ids, visible, listed):
    supply = supply_of({"gpus": dict.fromkeys(ids, 1), "devices": {"tty0": 1}}, list(visible))
    assert "".join(supply.devices["gpus"]) == listed and list(supply.others) == ["devices"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"minor": 0', '"minor": 1', "version must have"),
        ('"version"', '"edition"', "version is missing"),
        ('"local"', '"remote"', "local must be"),
        ('"local": [', '"local": [{}, ', "local must be"),
        ('"id": "0"', '"id": 0', r"gpus\[0\].id must be in quotes"),
        ('"id": "0"', '"id": "GPU-0"', "lower-case"),
        ('"slots": 4', '"slots": -4', "slots is '-4'"),
        ('"slots": 4', '"slots": "4"', "slots must be"),
    ],
)
def test_a_file_that_ctest_refuses_is_refused_with_the_cause(tmp_path, old, new, cause):
    tree = tree_of(tmp_path, test("it", "true"))
    write_files(tree, {"spec.json": spec(gpus={0: 4}).replace(old, new)})
    assert run(
        "ctest", "--resource-spec-file", tree / "spec.json", cwd=tree, expect=None
    ).returncode
    with pytest.raises(FieldError, match=cause):
        read_resources(tree / "spec.json")
