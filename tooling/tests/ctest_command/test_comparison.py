"""The same random trees and command lines, under the real ctest and under ours."""

import functools
import random
import re
from collections import Counter

import pytest

from ctest.trees import tree_of
from ctest_command.both import forget_runs, junit_cases, noting, ours, theirs
from rocmtest.cli._ctest.flags import read
from rocmtest.cli._ctest.selection import request_of
from rocmtest.config.settings import Settings
from rocmtest.engine.sandbox import scratch_sandbox
from rocmtest.kinds.ctest.listing import CTestTree
from rocmtest.kinds.ctest.selecting import selected_numbers
from support import run, write_files

NAMES = ["gemm", "fft 2d", "Conv<a::b>", "größe", "x+y", "a.b"]
LABELS = ["quick", "slow", "gfx942", "gfx11X"]
EXPRESSIONS = ["gemm|fft", "^[gf]", "[1-4]$", "a.b", "::", r"x\+y", ".", "ö", "[5-9]$", ""]
FIXTURES = ["db", "net"]


def random_tree(chance, tree):
    """Returns the names of its tests. A test waits only for others of a lower rank."""
    count = chance.randint(6, 14)
    names = [f"{chance.choice(NAMES)}{number}" for number in range(count)]
    ranks, lines = chance.sample(range(count), count), []
    for name, rank in zip(names, ranks, strict=True):
        given = {"LABELS": ";".join(chance.sample(LABELS, chance.randint(0, 3)))}
        role = "SETUP" if rank < 2 else "CLEANUP" if rank >= count - 2 else "REQUIRED"
        if chance.random() < 0.6:
            given[f"FIXTURES_{role}"] = chance.choice(FIXTURES)
        if rank and chance.random() < 0.2:
            given["DEPENDS"] = names[ranks.index(chance.randrange(rank))]
        rare = [{"DISABLED": "ON"}, {"COST": 5}, {"WILL_FAIL": "ON"}, {"RUN_SERIAL": "ON"}]
        given |= chance.choice([*rare, *[{}] * 8])
        ending = chance.choice([*["echo fine"] * 7, "exit 1", "exit 77"])
        lines.append(noting(name, ending, SKIP_RETURN_CODE=77, **given))
    cut = chance.randint(1, count)
    twin = noting("twin", note="first twin")
    tree_of(tree, twin, *lines[:cut], 'subdirs("sub")\n')
    of_folder = "set_directory_properties(PROPERTIES LABELS slow)\n"
    tree_of(tree / "sub", *lines[cut:], noting("twin", note="second twin"), of_folder)
    return names


def random_selection(chance, tree, names):
    def names_file(file):
        write_files(tree, {file: "\n".join([*chance.sample(names, 4), ""]).encode()})
        return file

    def numbers():
        start, stride = chance.randint(0, 4), chance.randint(1, 3)
        return chance.choice([f"{start},,{stride}", f"{start},7", "0,0,0,2,5,6", ",4,2,7"])

    choices = [
        lambda: [chance.choice(["-R", "--tests-regex"]), chance.choice(EXPRESSIONS)],
        lambda: [chance.choice(["-E", "--exclude-regex"]), chance.choice(EXPRESSIONS)],
        lambda: [chance.choice(["-L", "--label-regex"]), chance.choice([*LABELS, "gfx"])],
        lambda: [chance.choice(["-LE", "--label-exclude"]), chance.choice([*LABELS, "^.l"])],
        lambda: [chance.choice(["-I", "--tests-information"]), numbers()],
        lambda: ["-I", numbers(), "-R", chance.choice(EXPRESSIONS), "-U", "ON"],
        lambda: [chance.choice(["-FA", "-FS", "-FC"]), chance.choice([*FIXTURES, ".*"])],
        lambda: ["--tests-from-file", names_file("wanted")],
        lambda: ["--exclude-from-file", names_file("unwanted")],
    ]
    return [word for make in chance.choices(choices, k=chance.randint(0, 3)) for word in make()]


def random_words(chance, tree, names):
    words = random_selection(chance, tree, names)
    words += chance.choice([[], [], [], ["-j3"], ["--parallel", "2"], ["--schedule-random"]])
    words += chance.choice([[], [], ["--repeat", "until-pass:2"], ["--repeat=until-fail:2"]])
    return words + chance.choice([[], ["-V"], ["--output-on-failure"]])


def compare(seed, folder):
    chance, tree = random.Random(seed), folder / "a tree"
    words = random_words(chance, tree, random_tree(chance, tree))
    words = ["--test-dir", tree.name, "--no-tests=error", "--output-junit", "j.xml", *words]
    real, real_cases = theirs(folder, *words), junit_cases(tree / "j.xml")
    failures = tree / "Testing/Temporary/LastTestsFailed.log"
    real_failures = failures.read_bytes() if failures.exists() else b""
    forget_runs(tree)
    seen, cases = ours(folder, *words), junit_cases(tree / "j.xml")

    is_in_order = not {"-j3", "--parallel", "--schedule-random"}.intersection(words)
    if is_in_order and "--repeat=until-fail:2" not in words:
        assert seen.starts == real.starts, words
    assert Counter(seen.starts) == Counter(real.starts), words
    assert set(seen.lines) == set(real.lines), words
    assert (failures.read_bytes() if failures.exists() else b"") == real_failures
    if not real_failures and not any(case[2] == "run" for case in real_cases):
        assert seen.status == 8  # It has checked nothing, and ctest may pass it.
        return "nothing checked"
    assert (seen.status, seen.closing) == (real.status, real.closing), words
    for case, real_case in zip(cases, real_cases, strict=True):
        could_not_start = real_case[2] == "notrun" and case[2] == "fail"
        assert case[:2] + case[3:] == real_case[:2] + real_case[3:]
        assert case[2] == real_case[2] or (could_not_start and case[0].encode() in real_failures)
    return "failed" if seen.status else "passed"


@pytest.mark.parametrize("seed", range(10))
def test_the_same_tests_start_and_end_in_the_same_way(seed, tmp_path):
    compare(seed, tmp_path)


def selections(seed, folder, count):
    """Many more command lines, for which only the selected tests and their numbers are compared."""
    from cmake import CMAKE_BIN_DIR  # Its wrapper would take most of the time.

    def ask(where, *words):
        return run(f"{CMAKE_BIN_DIR}/ctest", *words, cwd=where).stdout

    chance, tree, settings = random.Random(seed), folder / "tree", Settings.read()
    names = random_tree(chance, tree)
    with scratch_sandbox(settings.environ, timeout=None) as sandbox:
        entries = CTestTree(tree, settings).entries(sandbox)
    for number in range(count):
        words = random_selection(chance, tree, names)
        if chance.random() < 0.15:
            numbered = re.findall(r"#(\d+): (.*?)(?: \(Disabled\))?\n", ask(tree, "-N", *words))
            failed = "".join(f"{n}:{name}\n" for n, name in numbered[::2])
            write_files(tree, {"Testing/Temporary/LastTestsFailed.log": failed.encode()})
            words.append("--rerun-failed")
        request = request_of(read(words, {}), tree, tree / "Testing/Temporary")
        (outline := folder / str(number)).mkdir()
        selected = selected_numbers(request, entries, outline, functools.partial(ask, outline))
        listed = re.findall(r"#(\d+): (.*?)(?: \(Disabled\))?\n", ask(tree, "-N", *words))
        assert [(str(selected[i]), entries[i].name) for i in sorted(selected)] == listed, words


@pytest.mark.parametrize("seed", range(4))
def test_the_same_tests_are_selected(seed, tmp_path):
    selections(seed, tmp_path, 40)
