"""The ways in, on a copy of the project whose HIP suite is cut down to the transpose."""

import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from support import REPOSITORY, run

pytestmark = pytest.mark.slow

TESTS = "share/rocprofiler-systems/tests"


def pythons():
    """Every CPython at hand, by version."""
    found = {sys.version_info[:2]: Path(sys.executable)}
    for path in Path.home().glob(".pyenv/versions/[23].*/bin/python"):
        found.setdefault(tuple(map(int, path.parts[-3].split(".")[:2])), path)
    return dict(sorted(found.items()))


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    copy = tmp_path / "check out"
    ignored = shutil.ignore_patterns("__pycache__", "tests", "perf")
    for name in ("tooling", "zipapp"):
        shutil.copytree(REPOSITORY / name, copy / name, ignore=ignored)
    kept = [*REPOSITORY.glob("suites/*.*"), *REPOSITORY.glob("suites/hip/test_common.*")]
    kept += [REPOSITORY / name for name in ("tasks.py", "pyproject.toml", "README.md", "LICENSE")]
    for path in [*kept, REPOSITORY / "suites/hip/kernels/hipTranspose.cpp"]:
        destination = copy / path.relative_to(REPOSITORY)
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, destination)
    monkeypatch.setenv("PYTHONPATH", str(copy / "tooling"))
    monkeypatch.chdir(copy)
    return copy


def test_from_invoke_to_the_pyz(checkout, tmp_path, subtests):
    run(
        "invoke", "configure", "--platform", "host", "--build-type", "Debug", "build", "--jobs", "2"
    )
    build = checkout / "build"

    with subtests.test("a second build does nothing"):
        before = snapshot(build / "directed_tests")
        assert "no work to do" in run("invoke", "build").stdout
        assert snapshot(build / "directed_tests") == before

    with subtests.test("invoke test"):
        shown = run("invoke", "test", "--jobs", "0", "--", "-k", "Transpose and not nothing").stdout
        assert "No GPU was tested" in shown and " passed" in shown

    with subtests.test("a build folder keeps its platform"):
        refused = run("invoke", "build", "--platform", "amd", "--arch", "gfx90a", expect=1).stdout
        assert "was made for host, not amd" in refused and "Traceback" not in refused
        refused = run("invoke", "build", "--define", "ROCPROFSYS_INSTALL_TESTING=perhaps", expect=1)
        assert "set it to ON or OFF" in refused.stdout

    run("invoke", "build", "install", "--prefix", tmp_path / "first place")
    prefix = (tmp_path / "first place").rename(tmp_path / "moved é")
    pyz, installed = prefix / TESTS / "rocprofsys-tests.pyz", snapshot(prefix)
    bare = {"PYTHONPATH": None, "TMPDIR": tmp_path, "USER": "someone"}

    with subtests.test("plain pytest, in both modes"):
        staged = (sys.executable, "-m", "pytest", build / TESTS / "pytest")
        assert f"build mode, {build}" in run(*staged, env=bare, cwd=tmp_path).stdout
        assert (build / "rocprof-sys-pytest-output/pytest-output.txt").is_file()
        env = {**bare, "ROCPROFSYS_INSTALL_DIR": prefix}
        assert f"install mode, {prefix}" in run(*staged, env=env).stdout
        assert (tmp_path / "someone/rocprof-sys-pytest-output/junit.xml").is_file()

    with subtests.test("the .pyz is small and suits any Python"):
        assert pyz.stat().st_size <= 8_000_000
        extensions = [name for name in zipfile.ZipFile(pyz).namelist() if name.endswith(".so")]
        assert all(name.endswith(".abi3.so") for name in extensions)

    homeless = {**bare, "HOME": "/proc/nowhere", "ROCMTEST_CACHE_DIR": None, "XDG_CACHE_HOME": None}
    homeless["PATH"] = "/nowhere"
    (tmp_path / "existing").mkdir()
    for version, python in pythons().items():
        with subtests.test("the .pyz", python=version):
            if version < (3, 10):
                (line,) = run(python, pyz, env=homeless, expect=1).stdout.splitlines()
                assert "needs Python 3.10" in line
                continue
            arguments = ("-n", "1", "--output-dir", "existing", "test_hit.py")
            shown = run(python, "-S", pyz, *arguments, env=homeless, cwd=tmp_path).stdout
            assert f"install mode, {prefix}" in shown and " passed" in shown

    with subtests.test("the .pyz has the other subcommands, and wrote nothing into its prefix"):
        assert "Default platform" in run(sys.executable, pyz, "system", env=homeless).stdout
        assert snapshot(prefix) == installed

    with subtests.test("a wrong kernel turns the run red"):
        source = checkout / "suites/hip/kernels/hipTranspose.cpp"
        assert "__syncthreads();" in source.read_text()
        source.write_text(source.read_text().replace("__syncthreads();", ""))
        shown = run("invoke", "build", "test", "--jobs", "0", expect=1).stdout
        assert "FAILED" in shown and "did not print PASSED" in shown

    with subtests.test("nothing is installed when testing is off"):
        off = ("--define", "ROCPROFSYS_INSTALL_TESTING=OFF")
        run("invoke", "configure", *off, "install", "--prefix", tmp_path / "off")
        assert not (tmp_path / "off" / TESTS).exists()

    run("invoke", "clean")
    assert not build.exists()


def test_the_wheel_ships_all_that_a_build_needs(checkout, tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist")
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    run("invoke", "configure", "--platform", "host", "--build-dir", tmp_path / "build")
    os.chdir(tmp_path)
    shutil.rmtree(checkout)
    command, env = (sys.executable, "-m", "rocmtest"), {"PYTHONPATH": tmp_path / "site"}
    run(*command, "build", "--platform", "host", "--build-type", "Debug", env=env)
    assert " passed" in run(*command, "run", env=env).stdout
    run(*command, "install", "--prefix", "prefix", env=env)
    assert (tmp_path / "prefix" / TESTS / "rocprofsys-tests.pyz").is_file()
