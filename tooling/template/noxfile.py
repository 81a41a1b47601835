"""Builds and runs the tests. Arguments after -- are pytest's.

Set ROCMTEST_FROM to a wheel, a checkout or a git URL of rocmtest, and each session installs it into
an environment of its own. Without that, the `rocmtest` on PATH is used.
"""

import os
import sys
import tempfile

import nox

ROCMTEST_FROM = os.environ.get("ROCMTEST_FROM")

nox.options.sessions = ["tests"]
nox.options.default_venv_backend = "virtualenv" if ROCMTEST_FROM else "none"
nox.options.reuse_existing_virtualenvs = True


def build(session: nox.Session, *options: str) -> None:
    if ROCMTEST_FROM:
        session.install(ROCMTEST_FROM)
    session.run("rocmtest", "build", *options)


@nox.session
def tests(session: nox.Session) -> None:
    """Compile the tests and run them."""
    build(session)
    session.run("rocmtest", "run", "-n", "auto", *session.posargs)


@nox.session
def sanitize(session: nox.Session) -> None:
    """Run the tests on the CPU, and look for races, missing waits, overruns and leaks."""
    folder = "--build-dir=build-sanitize"
    build(session, folder, "--platform=host", "--sanitize=gpu")
    session.run("rocmtest", "run", folder, "-n", "auto", *session.posargs)


@nox.session
def benchmarks(session: nox.Session) -> None:
    """Run the benchmarks, and compare them with the history in results/."""
    build(session)
    session.run("rocmtest", "run", "-m", "benchmark", *session.posargs)


@nox.session
def tests_install(session: nox.Session) -> None:
    """Install into a scratch prefix, and run the tests from there."""
    build(session)
    with tempfile.TemporaryDirectory() as prefix:
        session.run("rocmtest", "install", "--prefix", prefix)
        pyz = f"{prefix}/share/@NAME@/tests/@NAME@-tests.pyz"
        # -S leaves out this Python's packages, which another machine will not have.
        session.run(sys.executable, "-S", pyz, "-n", "auto", *session.posargs, external=True)
