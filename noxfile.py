"""Isolated environments. Each session installs what it needs and calls `rocmtest`."""

import argparse
import contextlib
import os
import tempfile
import venv
from collections.abc import Iterator
from pathlib import Path

import nox
from nox.command import CommandFailed

nox.needs_version = ">=2025.10.14"
nox.options.sessions = ["tests"]
nox.options.reuse_existing_virtualenvs = True

_TESTS = "share/rocprofiler-systems/tests"
_SOME_TARGETS_FAILED = 3
_LINUX_ONLY = "/linux/|/hostcc/"
_BUILD_FLAGS = ("platform", "arch", "build-type", "hit", "runtime", "compiler", "lib-type")


def _set_up(session: nox.Session, *groups: str) -> None:
    """Install the project and some dependency groups, unless the environment has them already."""
    wanted = Path("pyproject.toml").read_text()
    record = Path(session.virtualenv.location, "installed-from.toml")
    if not record.is_file() or record.read_text() != wanted:
        project = nox.project.load_toml("pyproject.toml")
        session.install("-e", ".", *nox.project.dependency_groups(project, *groups))
        record.write_text(wanted)


def _split_arguments(session: nox.Session) -> tuple[list[str], list[str], list[str]]:
    """The options that name the build folder, the other build options, and pytest's."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in (*_BUILD_FLAGS, "sanitize", "jobs", "define", "build-dir"):
        parser.add_argument(f"--{flag}", action="append", default=[], dest=flag)
    known, rest = parser.parse_known_args(session.posargs)
    flags = {flag: [f"--{flag}={v}" for v in values] for flag, values in vars(known).items()}
    return flags.pop("build-dir"), [word for words in flags.values() for word in words], rest


@contextlib.contextmanager
def _built(session: nox.Session, *options: str) -> Iterator[None]:
    """If only some targets fail, the tests still run, and then the session fails."""
    try:
        session.run("rocmtest", "build", *options)
    except CommandFailed as failure:
        if failure.return_code == _SOME_TARGETS_FAILED:
            yield
            session.error("some targets failed to build; the compiler's messages are above")
        raise
    yield


def _build_and_run(session: nox.Session, *pytest_arguments: str) -> None:
    _set_up(session)
    folder, options, rest = _split_arguments(session)
    prefix = os.environ.get("ROCPROFSYS_INSTALL_DIR")
    # A prefix that is missing is for `run` to report. One without our binaries needs our build.
    build = not prefix or (
        Path(prefix).is_dir() and not Path(prefix, _TESTS, "rocmtest.json").exists()
    )
    with _built(session, *folder, *options) if build else contextlib.nullcontext():
        session.run("rocmtest", "run", "-n", "auto", *folder, *pytest_arguments, *rest)


@nox.session
def tests(session: nox.Session) -> None:
    """Compile the suites and run them. After --: build options and pytest arguments."""
    _build_and_run(session)


@nox.session
def extended(session: nox.Session) -> None:
    """As `tests`, with the benchmarks and functional tests."""
    _build_and_run(session, "--extended")


@nox.session
def tests_install(session: nox.Session) -> None:
    """Install into a scratch prefix, and run its .pyz with a Python that has no packages."""
    _set_up(session)
    folder, options, rest = _split_arguments(session)
    with (
        _built(session, *folder, *options),
        tempfile.TemporaryDirectory(prefix="rocmtest-") as scratch,
    ):
        session.run("rocmtest", "install", *folder, f"--prefix={scratch}/prefix")
        venv.create(f"{scratch}/bare", symlinks=True)
        session.run(
            *(f"{scratch}/bare/bin/python", f"{scratch}/prefix/{_TESTS}/rocprofsys-tests.pyz"),
            *("-n", "auto", *rest),
            env=dict.fromkeys(["PYTHONPATH", "ROCPROFSYS_BUILD_DIR", "ROCPROFSYS_INSTALL_DIR"]),
            external=True,
        )


@nox.session
def package(session: nox.Session) -> None:
    """Build the wheel and rocprofsys-tests.pyz into dist/."""
    _set_up(session)
    session.run("python", "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir=dist", ".")
    session.run("rocmtest", "package")


@nox.session
def selftest(session: nox.Session) -> None:
    """Run the tooling's own tests. After --: pytest arguments, such as -m "" for the slow too."""
    _set_up(session, "selftest")
    workers = (os.cpu_count() or 1) + 1  # since many selftests wait
    session.run("pytest", f"-n{workers}", "--dist=worksteal", "-m", "not slow", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """Check style, types and the direction of imports."""
    _set_up(session, "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    for_windows = ("--platform=win32", "--cache-dir=.mypy_cache/win32", "--follow-imports=silent")
    session.run("mypy", *for_windows, f"--exclude={_LINUX_ONLY}")
    session.run("lint-imports")
    files = (path for top in ("suites", "tooling") for path in Path(top).rglob("*"))
    cpp = sorted(str(path) for path in files if path.suffix in (".c", ".cpp", ".h", ".hpp"))
    session.log("clang-format")
    session.run("clang-format", "--dry-run", "--Werror", *cpp, log=False)


@nox.session
def perf(session: nox.Session) -> None:
    """Measure the tooling against its peers. After --: topics."""
    _set_up(session, "selftest")
    session.run("python", "tooling/perf", *session.posargs)
