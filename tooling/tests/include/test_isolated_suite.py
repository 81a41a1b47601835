"""suites/isolated needs its isolation: without it, every one of its tests fails."""

import re

from gtest.compiled import INCLUDE, PROGRAMS, compiled
from support import REPOSITORY, run

SUITE = REPOSITORY / "suites/isolated"


def test_every_test_fails_without_isolation(tmp_path_factory):
    sources = sorted(SUITE.glob("*.cpp"))
    flags = [f"-I{PROGRAMS}/in_process", f"-I{INCLUDE}/host"]
    program = compiled(tmp_path_factory, "in-process", *sources, *flags)
    names = re.findall(r"\[ RUN +\] (.*)", run(program, expect=1).stdout)
    assert len(names) >= 13
    for name in names:
        output = run(program, f"--gtest_filter={name}", expect=1).stdout
        assert re.search(r"suites/isolated/\w+_test.cpp:\d+: Failure", output), output
