"""Our list of a large tree's tests, and our search for their programs, beside ctest's own."""

import os
import random

import pytest

from ctest.trees import direct, ours, test, tree_of, verdicts
from rocmtest.config.settings import Settings
from rocmtest.engine.sandbox import scratch_sandbox
from rocmtest.kinds.ctest import listing
from support import write_files

TEXTS = ["a", "", "a;b", "a\\;b", "$x ${y} @z@", 'q"\\', "[", "]", "é", "two\nlines", "#", "(", "0"]
NAMES = [*(f"t{n}" for n in range(30)), "a b", "a;b", "x[0]", "${n}", "PROPERTIES2"]
FIXTURES = ["f", "g", "f;g"]
VALUES = {
    **dict.fromkeys(["LABELS", "RESOURCE_LOCK", "PASS_REGULAR_EXPRESSION", "OWN"], TEXTS),
    **dict.fromkeys(["FIXTURES_SETUP", "FIXTURES_REQUIRED", "FIXTURES_CLEANUP"], FIXTURES),
    **dict.fromkeys(["WILL_FAIL", "DISABLED", "RUN_SERIAL"], ("ON", "OFF", "yes")),
    **dict.fromkeys(["TIMEOUT", "PROCESSORS", "SKIP_RETURN_CODE"], ("0", "2", "1.5", "300")),
    "DEPENDS": NAMES,
    "ENVIRONMENT": ["A=1;B=2", "C=a\\;b"],
    "WORKING_DIRECTORY": ["/", "/usr"],
    "RESOURCE_GROUPS": ["2,gpus:1", "gpus:2;x:1"],
    "_BACKTRACE_TRIPLES": ["/src/CMakeLists.txt;7;add_test;/src/CMakeLists.txt;0;"],
}


def call(command, *words):
    return f"{command}({' '.join(f'[==[{word}]==]' for word in words)})\n"


def random_script(chance):
    lines = []
    for _ in range(25):
        name, program = chance.choice(NAMES), chance.choice(["true", "./own", "own", "/absent"])
        words = chance.choices(TEXTS, k=chance.choice([0, 1, 3, 22, 23, 40]))
        lines.append(call(chance.choice(["add_test", "ADD_TEST"]), name, program, *words))
        keys = chance.choices(list(VALUES), k=chance.choice([1, 3, 14]))
        pairs = [word for key in keys for word in (key, chance.choice(VALUES[key]))]
        names = [name, *chance.choices(NAMES, k=chance.randrange(2))]
        lines.append(call("set_tests_properties", *names, "PROPERTIES", *pairs))
        if chance.random() < 0.05:
            lines.append(call("set_directory_properties", "PROPERTIES", "LABELS", name))
    return "".join(lines)


def entries_of(root, config=None):
    tree = listing.CTestTree(root, Settings.read(), config)
    with scratch_sandbox(os.environ, timeout=100) as sandbox:
        return tree, tree.entries(sandbox)


@pytest.mark.parametrize("seed", range(4))
def test_listing_in_parts_gives_ctests_own_list(tmp_path, monkeypatch, seed):
    chance, root = random.Random(seed), tmp_path / "the $tree é"
    scripts = [random_script(chance) for _ in range(6)]
    top = 'set(ENV{PATH} "$ENV{PATH}:${CMAKE_CURRENT_LIST_DIR}/b")\nsubdirs(a b absent)\n'
    top += "foreach(n 1 2)\nadd_test(loop${n} true ${FROM_A})\nendforeach()\ninclude(more.cmake)\n"
    tree_of(root, scripts[0], top, scripts[1])
    tree_of(root / "a", scripts[2], "set(FROM_A 1 2)\nadd_subdirectory(../b/c)\n")
    tree_of(root / "b", scripts[3])
    tree_of(root / "b/c", scripts[4])
    custom = "set(CTEST_CUSTOM_TESTS_IGNORE t1 t2)"
    write_files(root, {"more.cmake": scripts[5].encode(), "CTestCustom.cmake": custom})
    write_files(root, {"own": "#!/bin/sh", "b/own": "#!/bin/sh"})
    whole, expected = entries_of(root)

    monkeypatch.setattr(listing, "_LARGEST_WHOLE", 0)
    monkeypatch.setattr(listing, "_PART", 60)
    monkeypatch.delattr(listing.CTestTree, "_whole")
    in_parts, found = entries_of(root)
    assert len(expected) > 120 and found == expected and in_parts.effects == whole.effects


def test_a_large_tree_of_another_configuration_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "_LARGEST_WHOLE", 0)
    tree = tree_of(tmp_path, test("a", "true", LABELS="x"), "add_test(b NOT_AVAILABLE)\n")
    with pytest.raises(listing.CTestError, match=r"1 tests .* not available"):
        entries_of(tree)


@pytest.mark.parametrize("config", [None, "Debug", "Own"])
def test_a_program_that_appears_later_is_found_where_ctest_finds_it(tmp_path, monkeypatch, config):
    chance = random.Random(config or "")
    monkeypatch.setenv("PATH", str(tmp_path / "path"), prepend=os.pathsep)
    starts = ["", "./", "sub/", f"{tmp_path}/sub/", "/sub/"]
    tests = [direct("same", f"{chance.choice(starts)}p{n}", n, "a;b") for n in range(200)]
    tree, before = entries_of(tree_of(tmp_path, *tests), config)
    places = [".", "path", "sub", "Debug", "Release", "Own", "sub/Debug", "sub/Own", "Own/sub"]
    files = [f"{place}/p{n}" for n in range(200) for place in chance.sample(places, 3)]
    write_files(tmp_path, dict.fromkeys(files, "#!/bin/sh"))
    expected = [list(entry.command) for entry in entries_of(tmp_path, config)[1]]
    with scratch_sandbox(os.environ, timeout=100) as sandbox:
        assert [list(tree.command_now(entry, sandbox)) for entry in before] == expected
    assert 50 < sum(map(bool, expected)) < 200


def test_missing_programs_cost_one_more_reading_of_the_tree(tmp_path):
    counting = f'file(APPEND "{tmp_path}/readings" x)\n'
    tree = tree_of(tmp_path / "tree", counting, *(direct(f"t{n}", "./absent") for n in range(20)))
    assert set(verdicts(ours(tree, "-n4", expect=1).results).values()) == {"failed"}
    assert (tmp_path / "readings").read_text() == "xx"
