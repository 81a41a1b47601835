"""Building for amd with a real Clang, from a ROCm with no hipcc and off the loader's path."""

import shutil
from pathlib import Path

import pytest

from support import rocmtest, run, write_files

TEST = """
    /* HIT_START
     * BUILD: %t %s helper.c HIPCC_OPTIONS -DANSWER=42
     * TEST: %t
     * BUILD_CMD: kernel.co %hc --genco -DANSWER=1 %S/%s -o kernel.co
     * HIT_END
     */
    #include <hip/hip_runtime.h>
    #include <dlfcn.h>
    #include <cstdio>
    extern "C" int helper(void);
    __global__ void kernel(int* out) { *out = ANSWER; }
    int main() {
      Dl_info runtime;
      dladdr(dlsym(RTLD_NEXT, "hipInit"), &runtime);
      if (helper() == ANSWER) printf("%s PASSED\\n", runtime.dli_fname);
    }
"""


@pytest.fixture
def rocm(tmp_path):
    """Debian's parts, laid out as TheRock's tarball is."""
    clangs = sorted(Path("/usr/bin").glob("clang++-[0-9]*"))
    compilers = [each for each in clangs if each.resolve().with_name("lld").exists()]
    runtimes = list(Path("/usr/lib").glob("*/libamdhip64.so*"))
    bitcode = [
        *Path("/usr/lib").glob("*/amdgcn"),
        *Path("/usr/lib").glob("llvm*/lib/clang/*/amdgcn"),
    ]
    if not (compilers and runtimes and bitcode):
        pytest.skip("needs Debian's Clang, HIP and device libraries")
    links = {"lib/llvm/bin/clang++": compilers[-1], "lib/llvm/amdgcn": bitcode[0]}
    links |= {"include/hip": "/usr/include/hip", **{f"lib/{each.name}": each for each in runtimes}}
    root = tmp_path / "a rocm"
    (root / "bin").mkdir(parents=True)
    for name, target in links.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).symlink_to(target)
    return root


def test_hit_builds_and_its_programs_find_that_runtime(rocm, tmp_path):
    helper = "int helper(void) { int class = ANSWER; return class; }"
    write_files(tmp_path, {"src/a.cpp": TEST, "src/helper.c": helper})
    env = {"THEROCK_BIN_DIR": rocm / "bin", "LD_LIBRARY_PATH": None}
    shown = rocmtest("build", "--platform=amd", "--hit=src", env=env, cwd=tmp_path).stdout
    assert f"ROCm is {rocm} (named by THEROCK_BIN_DIR)" in shown
    assert b"gfx90a" in (tmp_path / "build/kernel.co").read_bytes()
    # A shell without the variable keeps the tree's ROCm.
    again = rocmtest("install", "--prefix=prefix", cwd=tmp_path).stdout
    assert f"ROCm is {rocm}" in rocmtest("configure", cwd=tmp_path).stdout, again
    shutil.rmtree(tmp_path / "build")
    (tmp_path / "prefix").rename(tmp_path / "moved")
    (program,) = (path for path in (tmp_path / "moved").rglob("a") if path.is_file())
    assert run(program, env=env).stdout.startswith(f"{rocm}/lib/libamdhip64")


@pytest.mark.parametrize(
    ("part", "cause"),
    [("lib/llvm", "needs hipcc, amdclang++ or clang++"), ("include", "has no include/hip/")],
)
def test_an_incomplete_rocm_is_not_mixed_with_another(rocm, tmp_path, part, cause):
    shutil.rmtree(rocm / part)
    env = {"THEROCK_BIN_DIR": rocm / "bin"}
    assert cause in rocmtest("configure", "--platform=amd", env=env, cwd=tmp_path, expect=1).stdout
