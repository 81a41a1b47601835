"""CMake projects and Makefiles that know nothing of rocmtest."""

import shutil
from pathlib import Path

import pytest

from rocmtest.config.settings import Settings
from rocmtest.workspace.ordinary import ordinary_build_dir, sanitizers_in
from support import rocmtest, run, write_files

FILES = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.21)
        project(theirs LANGUAGES CXX HIP)
        set(CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
        set(CMAKE_HIP_STANDARD 17)
        find_package(hip REQUIRED)
        add_library(count SHARED count.hip)
        set_target_properties(count PROPERTIES HIP_VISIBILITY_PRESET hidden)
        add_library(clear STATIC clear.cpp)
        target_link_libraries(clear PRIVATE hip::device)
        add_executable(check check.cpp)
        target_link_libraries(check PRIVATE count clear hip::host)
        enable_testing()
        add_test(NAME counts COMMAND check)
    """,
    "threads.h": "constexpr int kThreads = 8;\n",
    "count.hip": """
        #include <hip/hip_runtime.h>
        #include "threads.h"
        __global__ void add(int* total) { ++*total; }
        __attribute__((visibility("default")))
        void count(int* total) { add<<<1, kThreads>>>(total); }
    """,
    "clear.cpp": """
        #include <hip/hip_runtime.h>
        #if !defined(__HIP_PLATFORM_AMD__) && !defined(__HIP_PLATFORM_NVIDIA__)
        #error "unknown platform"
        #endif
        __global__ void zero(int* total) { *total = 0; }
        void clear(int* total) { zero<<<1, 1>>>(total); }
    """,
    "check.cpp": """
        #include <hip/hip_runtime_api.h>
        void clear(int*), count(int*);
        int main() {
          int *total, found = 0;
          if (hipMalloc(&total, sizeof found)) return 2;
          clear(total);
          count(total);
          if (hipMemcpy(&found, total, sizeof found, hipMemcpyDefault)) return 2;
          return hipFree(total) || found != 8;
        }
    """,
}
CONFIGURING = "Configuring done"


@pytest.fixture
def project(tmp_path):
    return write_files(tmp_path / "their project", FILES)


@pytest.mark.slow
def test_project_is_built_tested_and_sanitized(project, monkeypatch):
    def build(*options, **keywords):
        return rocmtest("build", "-j1", *options, cwd=project, **keywords).stdout

    def passes():
        return rocmtest("run", "--ctest=build", cwd=project, expect=None).returncode == 0

    assert CONFIGURING in build("--platform=host", "--build-type=Debug")
    assert passes()
    monkeypatch.chdir(project)
    assert ordinary_build_dir(None, Settings.read({})) == project / "build"
    for said in (build(), build("--platform=host")):
        assert CONFIGURING not in said and "no work to do" in said
    assert CONFIGURING in build("-DMINE=1")
    assert "was made for host" in build("--platform=amd", "--arch=gfx90a", expect=1)

    rocmtest("package", cwd=project)
    assert [path.name for path in project.glob("dist/*")] == ["theirs-tests.pyz"]

    # The kernel's threads race, which only the sanitizer can tell.
    build("--sanitize=gpu")
    assert sanitizers_in(project / "build") == ("gpu",)
    shown = rocmtest("run", cwd=project, expect=1).stdout
    assert "project: theirs, built for host" in shown and "sanitizers: gpu" in shown
    report = project / "build/rocprof-sys-pytest-output/report.html"
    assert report.is_file() and not (project / report.parent.name).exists()
    rocmtest("run", "--mistyped", cwd=project, expect=4)
    assert not report.exists()
    assert "race on byte 0" in run(project / "build/check", expect=None).stdout

    write_files(project, {"threads.h": "constexpr int kThreads = 1;\n"})
    assert "count.hip" in build()
    with (project / "CMakeLists.txt").open("a") as lists:
        lists.write("no_such_command()\n")
    assert "could not be configured" in build(expect=1)
    rocmtest("clean", cwd=project)
    assert not (project / "build").exists()


def test_printed_folder_serves_make_and_plain_cmake(project, tmp_path):
    cache = {"ROCMTEST_CACHE_DIR": tmp_path / "cache"}
    options = ["--platform=host", "--build-type=Debug"]
    folder = Path(rocmtest("toolchain", *options, env=cache).stdout.strip())
    rule = "check.o: check.cpp\n\thipcc -c $<\n"
    (project / "Makefile").write_text(rule)
    run("make", "check.o", cwd=project, env={"PATH": f"{folder}/bin:/usr/bin:/bin"})
    assert b"rocmtest-host-runtime" in (project / "check.o").read_bytes()
    # Debian's CMake, where it is installed, is much older than the one that pip gives.
    cmake = shutil.which("cmake", path="/usr/bin") or "cmake"
    run(cmake, "--toolchain", folder / "toolchain.cmake", "-B", "plain", cwd=project)
    run(cmake, "--build", "plain", cwd=project)
    run(project / "plain/check")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("platform", "compiler", "arch"), [("amd", "hipcc", "gfx90a"), ("nvidia", "nvcc", "sm_80")]
)
def test_project_is_built_for_a_gpu(project, platform, compiler, arch):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    if platform == "nvidia":  # where hip::device cannot make the C++ compiler take kernels
        with (project / "CMakeLists.txt").open("a") as lists:
            lists.write("set_source_files_properties(clear.cpp PROPERTIES LANGUAGE HIP)\n")
    rocmtest("build", "-j1", f"--platform={platform}", f"--arch={arch}", cwd=project)
    library = (project / "build/libcount.so").read_bytes()
    assert arch.encode() in library and b"rocmtest-host-runtime" not in library


@pytest.mark.slow
def test_project_that_includes_our_module_has_its_tests_built(tmp_path):
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.24)
            project(theirs LANGUAGES CXX)
            include(RocmTest)
            rocmtest_add_hip_executable(a_program OUTPUT program SOURCES a.cpp)
        """,
        "a.cpp": "int main() {}\n",
    }
    rocmtest("build", "--platform=host", cwd=write_files(tmp_path, files))
    run(tmp_path / "build/program")


def test_subfolder_of_a_project_is_refused(tmp_path):
    write_files(tmp_path, {"CMakeLists.txt": "# project(x)\nadd_executable(a a.cpp)\n"})
    assert "has no project()" in rocmtest("build", cwd=tmp_path, expect=1).stdout
    assert not (tmp_path / "build").exists()


def test_run_takes_only_a_build_of_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    home = "CMAKE_HOME_DIRECTORY:INTERNAL={}\n"
    caches = {"build": tmp_path, "out": tmp_path, "other": "/elsewhere"}
    write_files(
        tmp_path, {f"{name}/CMakeCache.txt": home.format(at) for name, at in caches.items()}
    )
    plain = Settings.read({})
    assert ordinary_build_dir(None, plain) == tmp_path / "build"
    assert ordinary_build_dir(tmp_path / "out", plain) == tmp_path / "out"
    assert ordinary_build_dir(tmp_path / "other", plain) is None
    profilers = Settings.read({"ROCPROFSYS_BUILD_DIR": str(tmp_path / "build")})
    assert ordinary_build_dir(None, profilers) is None
