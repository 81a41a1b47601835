"""Children keep their coverage data, and count nothing of their parent's twice."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from gtest.compiled import INCLUDE, PROGRAMS, require_googletest
from support import run

IN_LIBRARY = ["inParent", "inForked", "inReexecuted", "inClean"]
IN_PROGRAM = ["ownInParent", "ownInForked"]


def build(folder, compiler, *flags):
    """The library can be found only through LD_LIBRARY_PATH."""
    require_googletest()
    (folder / "library.cpp").write_text(
        "".join(f'extern "C" void {f}() {{}}\n' for f in IN_LIBRARY)
    )
    run(compiler, *flags, "-shared", "-fPIC", "library.cpp", "-o", "libcovered.so", cwd=folder)
    libraries = ["-L.", "-lcovered", "-lgtest_main", "-lgtest", "-pthread"]
    source = [f"-I{INCLUDE}", PROGRAMS / "coverage.cpp"]
    run(compiler, "-std=c++17", *flags, *source, "-o", "program", *libraries, cwd=folder)


def test_gcov(tmp_path):
    build(tmp_path, "g++", "--coverage")
    run("./program", cwd=tmp_path, env={"LD_LIBRARY_PATH": tmp_path})
    counts = {
        function["name"]: function["execution_count"]
        for data in tmp_path.glob("*.gcda")
        for file in json.loads(run("gcov", "--json-format", "--stdout", data).stdout)["files"]
        for function in file["functions"]
    }
    assert [counts[name] for name in IN_LIBRARY + IN_PROGRAM] == [1] * 6


def llvm_tools():
    for folder in os.get_exec_path():
        for merger in sorted(Path(folder).glob("llvm-profdata*")):
            if compiler := shutil.which(merger.name.replace("llvm-profdata", "clang++")):
                runtimes = Path(run(compiler, "-print-runtime-dir").stdout.strip())
                if any(runtimes.glob("libclang_rt.profile*")):
                    return compiler, merger
    pytest.skip("needs clang++ with its profile runtime, and llvm-profdata")


def test_llvm(tmp_path):
    compiler, merger = llvm_tools()
    build(tmp_path, compiler, "-fprofile-instr-generate", "-Wall", "-Wextra", "-Werror")
    for pattern in (None, "one-name-%m.profraw", "one-name.profraw"):
        env = {"LD_LIBRARY_PATH": tmp_path, "LLVM_PROFILE_FILE": pattern}
        run("./program", cwd=tmp_path, env=env)
        profiles = list(tmp_path.glob("*.profraw"))
        run(merger, "merge", *profiles, "-o", tmp_path / "merged")
        shown = run(merger, "show", "--all-functions", tmp_path / "merged").stdout
        counts = dict(re.findall(r"  (\w+):\n.*\n.*\n +Function count: (\d+)", shown))
        # A forked child cannot reach a shared library's counters.
        names = [name for name in IN_LIBRARY + IN_PROGRAM if name != "inForked"]
        assert [counts[name] for name in names] == ["1"] * 5, pattern
        for profile in profiles:
            profile.unlink()
