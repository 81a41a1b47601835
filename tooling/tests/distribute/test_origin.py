"""Runs record what they tested, and shards of different things do not merge."""

import random
import shutil

import pytest

from ctest.trees import tree_of
from endings.live import stored
from rocmtest.model import Origin, Run
from rocmtest.model.merging import mixed_origins
from rocmtest.workspace import build_identity
from rocmtest.workspace.build_identity import build_of
from rocmtest.workspace.origin import named_in_ci
from support import rocmtest, run, write_files

pytestmark = pytest.mark.usefixtures("tree")
GIT = ("git", "-c", "user.name=rocmtest", "-c", "user.email=", "-c", "commit.gpgsign=false")
NO_CI = dict.fromkeys(["GITHUB_SHA", "GITHUB_HEAD_REF", "GITHUB_REF_NAME", "GITHUB_RUN_ID"])


def commit(folder):
    run(*GIT, "commit", "--allow-empty", "-m", "step", cwd=folder)
    return run("git", "rev-parse", "HEAD", cwd=folder).stdout.strip()


def build(folder, script):
    write_files(folder, {"program": f"#!/bin/sh\n{script}"})
    tree_of(folder, *(f"add_test({name} {folder}/program)\n" for name in "ab"))


def shard(folder, number, tree="ct", **env):
    arguments = (f"--ctest={tree}", f"--shard={number}/2", f"--output-dir=s{number}")
    rocmtest("run", *arguments, cwd=folder, env=NO_CI | env)
    return stored(folder / f"s{number}")["origin"]


def merge(folder, expect):
    return rocmtest("report", "merge", "s1", "s2", cwd=folder, expect=expect).stdout


def test_shards_of_two_commits(tmp_path):
    run("git", "init", "-b", "topic", cwd=tmp_path)
    build(tmp_path / "ct", "true")
    first, origin = commit(tmp_path), shard(tmp_path, 1, GITHUB_RUN_ID="77")
    assert origin.items() >= {"commit": first, "branch": "topic", "ci_run": "77"}.items()
    assert all(first in (tmp_path / "s1" / f).read_text() for f in ("report.html", "junit.xml"))
    shard(tmp_path, 2, GITHUB_RUN_ID="77", GITHUB_RUN_ATTEMPT="2")
    merge(tmp_path, expect=0)
    second = commit(tmp_path)
    shard(tmp_path, 2, GITHUB_RUN_ID="77")
    assert f"different commits ({first}: s1; {second}: s2)" in merge(tmp_path, expect=1)


def test_shards_of_two_builds(tmp_path):
    build(tmp_path / "ct", "true")
    build(tmp_path / "same", "true")
    build(tmp_path / "other", "exit")
    first = shard(tmp_path, 1)["build"]
    shard(tmp_path, 2, "same")
    merge(tmp_path, expect=0)
    second = shard(tmp_path, 2, "other")["build"]
    assert f"different builds ({first}: s1; {second}: s2)" in merge(tmp_path, expect=1)
    shard(tmp_path, 2, "other", ROCMTEST_BUILD_ID=first)
    merge(tmp_path, expect=0)


@pytest.mark.parametrize("option", ["--build-id", "--build-id=none"])
def test_one_constant_makes_another_build_and_a_copy_does_not(tmp_path, option):
    for value in "01":
        write_files(tmp_path, {"main.cpp": f"int main() {{ return {value}; }}"})
        run("c++", f"-Wl,{option}", "main.cpp", "-o", value, cwd=tmp_path)
    shutil.copy(tmp_path / "0", tmp_path / "copy")
    zero, one, copy = (build_of([tmp_path / name]) for name in ("0", "1", "copy"))
    assert zero == copy != one


def test_a_pull_request_has_its_own_branch():
    environ = {"GITHUB_REF_NAME": "7/merge", "GITHUB_HEAD_REF": "fix", "GITHUB_SHA": "abc"}
    assert named_in_ci(environ).branch == "fix"
    assert named_in_ci(environ | {"GITHUB_HEAD_REF": ""}).branch == "7/merge"


def test_tests_that_are_named_from_outside_their_checkout(tmp_path):
    checkout = write_files(tmp_path / "checkout", {"test_it.py": "def test_it(): pass"})
    run("git", "init", cwd=checkout)
    expected, foreign = commit(checkout), {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    rocmtest("run", "checkout/test_it.py", "--output-dir=out", cwd=tmp_path, env=foreign)
    assert stored(tmp_path / "out")["origin"]["commit"] == expected


@pytest.mark.parametrize(
    ("other", "as_shards", "as_whole_runs"),
    [
        (Origin("c", "", "7", "b"), 0, 0),
        (Origin("c", "", "6", "b"), 1, 0),
        (Origin("c", "", "", "b"), 1, 0),
        (Origin("c", "", "7", ""), 1, 0),
        (Origin("", "", "7", "b"), 1, 1),
    ],
)
def test_what_is_earlier_or_unknown_does_not_merge(other, as_shards, as_whole_runs):
    def faults(shard):
        origins = (Origin("c", "main", "7", "b"), other)
        runs = [("s", Run(0, 1, {}, (), 0, shard=shard, origin=each)) for each in origins]
        return len(list(mixed_origins(runs)))

    assert (faults((1, 2)), faults(None)) == (as_shards, as_whole_runs)


def link(folder, name, source, *options):
    write_files(folder, {"source.c": source})
    run("cc", "source.c", "-o", name, "-Llib", "-Wl,-rpath-link,lib", *options, cwd=folder)


def link_inner(folder, value):
    link(folder, "lib/libinner.so", f"int inner(void) {{ return {value}; }}", "-shared")


def with_two_libraries(folder, of_program, of_library=()):
    (folder / "lib").mkdir(parents=True)
    link_inner(folder, 0)
    outer = "int inner(void); int outer(void) { return inner(); }"
    link(folder, "lib/libouter.so", outer, "-shared", "-linner", *of_library)
    main = "int outer(void); int main(void) { return outer(); }"
    link(folder, "program", main, "-louter", *of_program)


@pytest.mark.parametrize(
    ("of_program", "of_library", "library_path"),
    [
        (["-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib"], ["-Wl,-rpath,${ORIGIN}"], ""),
        (["-Wl,--disable-new-dtags,-rpath,/absent:$ORIGIN/lib", "-no-pie"], [], ""),
        ([], [], "lib"),
    ],
    ids=["runpath", "inherited-rpath", "variable"],
)
def test_a_library_of_a_library_is_part_of_the_build(
    tmp_path, of_program, of_library, library_path
):
    def identity(name):
        environ = {"LD_LIBRARY_PATH": library_path and str(tmp_path / name / library_path)}
        return build_of([tmp_path / name / "program"], environ)

    with_two_libraries(tmp_path / "first", of_program, of_library)
    shutil.copytree(tmp_path / "first", tmp_path / "copy")
    assert identity("first") == identity("copy")
    link_inner(tmp_path / "copy", 1)
    assert identity("first") != identity("copy")


def test_a_shard_from_before_the_library_broke(tmp_path):
    folder = tmp_path / "ct"
    with_two_libraries(folder, [f"-Wl,-rpath,{folder}/lib"], [f"-Wl,-rpath,{folder}/lib"])
    tree_of(folder, f"add_test(a {folder}/program)\n", "add_test(b true)\n")
    shard(tmp_path, 2)  # It has the test of the library.
    link_inner(folder, 1)
    shard(tmp_path, 1)
    assert "different builds" in merge(tmp_path, expect=1)


def test_the_machines_libraries_are_no_part_of_it(tmp_path):
    with_two_libraries(tmp_path, [])
    program, system = [tmp_path / "program"], "/usr/lib/x86_64-linux-gnu:/usr/lib64"
    assert build_of(program, {"LD_LIBRARY_PATH": system}) == build_of(program, {})


def test_a_dll_beside_a_program_is(tmp_path):
    found = set()
    for text in "ab":
        write_files(tmp_path, {"test.exe": "MZ", "library.dll": text})
        found.add(build_of([tmp_path / "test.exe"]))
    assert len(found) == 2


def test_the_end_of_a_large_file_counts_and_is_read_once(tmp_path, monkeypatch):
    file, environ = tmp_path / "large", {"ROCMTEST_CACHE_DIR": str(tmp_path / "cache")}
    found = []
    for last in (b"a", b"b"):
        file.write_bytes(bytes(17 << 20) + last)
        found.append(build_of([file], environ))
    monkeypatch.delattr(build_identity, "_read_checksum")
    assert found[0] != found[1] == build_of([file], environ)


def test_a_damaged_program_still_has_an_identity(tmp_path):
    with_two_libraries(tmp_path, ["-Wl,-rpath,$ORIGIN/lib"])
    whole, chance = (tmp_path / "program").read_bytes(), random.Random(1)
    for _ in range(300):
        data = bytearray(whole[: chance.choice([20, 100, 1000, *[len(whole)] * 5])])
        for _ in range(20):
            data[chance.randrange(6, min(len(data), 1000))] = chance.choice([0, 2, 255])
        (tmp_path / "damaged").write_bytes(data)
        assert build_of([tmp_path / "damaged"], {})
