"""What batches cost, beside the program that runs its cases by itself."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from commands import ROCMTEST, command, environment
from measure import Figure, side_by_side

_SOURCE = Path(__file__).parents[1] / "tests/gtest/scripted.cpp"
_CATCH2_3 = Path(__file__).parents[2] / ".venv/catch2-3"
_FEW, _MANY, _SLOW_CASES = 20_000, 200_000, 100
_SLOW_START = "#include <unistd.h>\nstatic int slow = usleep(500000);\n"
_CATCH2 = """
#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif
"""


def measure(scratch: Path) -> Iterator[Figure]:
    yield from _empty_cases(scratch)
    yield from _slow_starts(scratch)


def _empty_cases(scratch: Path) -> Iterator[Figure]:
    command("g++", "-O2", _SOURCE, "-o", "cases", "-lgtest", "-pthread", cwd=scratch)()
    for count in (_FEW, _MANY):
        given = ("env", f"MANY={count}", f"ROCMTEST_CACHE_DIR={scratch}/cache-{count}")
        ours = (*given, *ROCMTEST, "run", "--gtest=cases", "--batch=auto", "--output-dir=out")
        own = command(*given, "./cases", "--gtest_output=xml:own.xml", cwd=scratch)
        direct, batched = side_by_side(own, command(*ours, cwd=scratch), repeats=3)
        detail = f"{batched:.2f} s against {direct:.2f} s"
        yield Figure(f"{count:,} cases / the program itself", batched / direct, 6, detail=detail)
    yield Figure(f"peak MiB at {_MANY:,} cases", _peak_mib(ours, scratch), 500)


def _peak_mib(words: tuple[str, ...], scratch: Path) -> float:
    """That of the largest process of the run."""
    env = environment(scratch)
    with subprocess.Popen(words, cwd=scratch, env=env, stdout=subprocess.DEVNULL) as running:
        _, status, usage = os.wait4(running.pid, 0)
    assert status == 0, f"{words} failed"
    return usage.ru_maxrss / 1024


def _slow_starts(scratch: Path) -> Iterator[Figure]:
    numbers = range(_SLOW_CASES)
    gtest = "#include <gtest/gtest.h>\n" + "".join(f"TEST(S, C{n}) {{}}\n" for n in numbers)
    catch2 = _CATCH2 + "".join(f'TEST_CASE("C{n}") {{ CHECK(true); }}\n' for n in numbers)
    programs = {
        "GoogleTest": ("gtest", gtest, ["-lgtest_main", "-lgtest", "-pthread"]),
        "Catch2 2": ("catch2", catch2, ["-lCatch2WithMain"]),
    }
    if _CATCH2_3.is_dir():
        places = [f"-I{_CATCH2_3}/include", f"-L{_CATCH2_3}/lib", f"-Wl,-rpath,{_CATCH2_3}/lib"]
        programs["Catch2 3"] = "catch2", catch2, [*places, "-lCatch2Main", "-lCatch2"]
    for title, (kind, text, flags) in programs.items():
        (folder := scratch / title.replace(" ", "-")).mkdir()
        (folder / "slow.cpp").write_text(_SLOW_START + text)
        command("g++", "slow.cpp", "-o", "slow", *flags, cwd=folder)()
        _register(folder, "--gtest_filter=S.C" if kind == "gtest" else "C")
        ours = (*ROCMTEST, "run", "--batch=auto", "--output-dir=out")
        runs = (["./slow"], [*ours, f"--{kind}=slow"], [*ours, "--ctest=."])
        actions = (command(*words, cwd=folder) for words in runs)
        direct, *times = side_by_side(*actions, repeats=3, clock=time.perf_counter)
        for how, seconds in zip(("", ", one CTest test each"), times, strict=True):
            what = f"{_SLOW_CASES} cases after 0.5 s, {title}{how} / the program itself"
            yield Figure(what, seconds / direct, 4, detail=f"{seconds:.2f} s elapsed")


def _register(folder: Path, naming: str) -> None:
    """The tests are as `gtest_discover_tests` and `catch_discover_tests` write them."""
    skipping = r"SKIP_REGULAR_EXPRESSION [=[\[  SKIPPED \]]=]"
    lines = (
        f'add_test(S.C{n} "{folder}/slow" {naming}{n})\n'
        f"set_tests_properties(S.C{n} PROPERTIES {skipping})\n"
        for n in range(_SLOW_CASES)
    )
    (folder / "CTestTestfile.cmake").write_text("".join(lines))
