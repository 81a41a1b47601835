"""The command as the .pyz starts it, with `run` as the default."""

import atexit
import contextlib
import os
import py_compile
import sys
from pathlib import Path
from typing import Any, NoReturn

from rocmtest import cli
from rocmtest.cli._entry_point import EntryPoint, subcommands
from rocmtest.errors import RocmtestError
from rocmtest.model import ExitStatus
from rocmtest.process.leak_checker import exiting_without_leak_check
from rocmtest.workspace import sources

_ONLY_LISTING = {"-N", "--show-only", "--show-only=human", "--print-labels"}


@exiting_without_leak_check()
def main() -> None:
    from rocmtest.cli._places import names_users_tests
    from rocmtest.workspace.project import Project

    arguments = _arguments()
    has_users_tests = arguments[0] == "run" and (
        Project.shipped() or names_users_tests(arguments[1:])
    )
    _start(arguments, has_users_tests=bool(has_users_tests))


@exiting_without_leak_check()
def main_of_suite() -> None:
    """Starts the .pyz of a shipped CTest tree or pytest suite."""
    from rocmtest.cli._places import names_native_tests
    from rocmtest.workspace.shipping.suite import MANIFEST, ShippingError, manifest_of, read_suite

    (command, *rest), pyz = _arguments(), os.path.realpath(sys.argv[0])
    if command not in ("run", "ctest") or names_native_tests(rest):
        return _start([command, *rest], has_users_tests=False)
    try:
        if not (manifest := manifest_of(pyz)):
            raise ShippingError(
                f"{pyz} runs the tests beside it, and there is no {MANIFEST}; copy its whole "
                "folder, or make a single file with `rocmtest package`"
            )
        suite = read_suite(manifest)
        if command == "ctest" and not suite.ctest:
            raise ShippingError(f"{pyz} has a pytest suite, and no CTest tests")
        if command == "ctest" and not _ONLY_LISTING.isdisjoint(rest):
            return _list_as_ctest(Path(pyz), suite.ctest["tests"], rest)
    except (RocmtestError, OSError) as error:
        _refuse(str(error))
    tree = [f"--ctest={pyz}" if command == "run" else f"--test-dir={pyz}"] if suite.ctest else []
    return _start([command, *tree, *rest], has_users_tests=bool(suite.pytest), is_suite=True)


def _list_as_ctest(pyz: Path, tests: list[dict[str, Any]], words: list[str]) -> None:
    from rocmtest.cli._ctest.flags import read
    from rocmtest.cli._ctest.selection import request_of
    from rocmtest.cli._ctest.testing import testing_folder
    from rocmtest.kinds.ctest.entry import Entry
    from rocmtest.kinds.ctest.without_ctest import listing

    entries = [Entry(Path(), test["name"], (), test["properties"]) for test in tests]
    flags = read([word for word in words if word not in _ONLY_LISTING], {})
    request = request_of(flags, Path.cwd(), testing_folder(pyz) / "Temporary")
    print(listing(request, entries, of_labels="--print-labels" in words))
    for warning in request.warnings:
        print(f"Warning: {warning}", file=sys.stderr)


def _arguments() -> list[str]:
    arguments = sys.argv[1:]
    if arguments in (["-h"], ["--help"]):
        print(f"The default command is run. Others: {', '.join(subcommands())}.\n")
    is_named = arguments and arguments[0] in [*subcommands(), "--version"]
    return arguments if is_named else ["run", *arguments]


def _start(arguments: list[str], *, has_users_tests: bool, is_suite: bool = False) -> None:
    """Starts the command. Only a user's tests get the machine's packages and pytest plugins."""
    pyz = os.path.realpath(sys.argv[0])
    for_pytest = ["-p", "xdist", "-p", "rerunfailures", "-o", f"rocmtest_pyz={pyz}"]
    if has_users_tests:
        from rocmtest.cli._libraries import prefer_the_machines_packages

        prefer_the_machines_packages(uses_our_features=not is_suite)
    else:
        for_pytest.insert(0, "--disable-plugin-autoload")
    if sys.dont_write_bytecode:
        atexit.register(_compile_what_was_imported)
    try:
        entry_point = EntryPoint((sys.executable, pyz), for_pytest, pyz, True)
        cli.start(arguments, os.path.basename(pyz), entry_point)
    except SystemExit as ending:
        if has_users_tests and ending.code == ExitStatus.INTERNAL_ERROR:
            from rocmtest.cli._libraries import broken_plugins

            if faults := list(broken_plugins(arguments)):
                _refuse("\n".join(faults))
        raise


def _refuse(reason: str) -> NoReturn:
    print(f"ERROR: {reason}", file=sys.stderr)
    sys.exit(ExitStatus.REFUSED)


def _compile_what_was_imported() -> None:
    """Writes bytecode into the cache even under PYTHONDONTWRITEBYTECODE, as pip would."""
    unpacked = str(sources.PACKAGE.parent) + os.sep
    for module in list(sys.modules.values()):
        spec = getattr(module, "__spec__", None)
        ours = spec and spec.cached and spec.origin.startswith(unpacked)
        if spec and ours and not os.path.exists(spec.cached):
            with contextlib.suppress(OSError):
                py_compile.compile(spec.origin, spec.cached, quiet=2)
