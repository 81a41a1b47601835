"""Runs record what they tested, and shards of different things do not merge."""

import shutil

import pytest

from ctest.trees import tree_of
from endings.live import stored
from rocmtest.workspace.origin import build_of, named_in_ci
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
    shard(tmp_path, 2)
    merge(tmp_path, expect=0)
    second = commit(tmp_path)
    shard(tmp_path, 2)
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
