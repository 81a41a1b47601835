"""The command as the .pyz starts it, with `run` as the default."""

import atexit
import contextlib
import os
import py_compile
import sys

from rocmtest import cli
from rocmtest.cli._entry_point import EntryPoint, subcommands
from rocmtest.workspace import sources

# Plugins that happen to be installed on the machine may not suit the pytest inside the .pyz.
_OWN_PLUGINS_ONLY = ["--disable-plugin-autoload", "-p", "xdist", "-p", "rerunfailures"]


def main() -> None:
    arguments, pyz = sys.argv[1:], os.path.realpath(sys.argv[0])
    if arguments in (["-h"], ["--help"]):
        print(f"The default command is run. Others: {', '.join(subcommands())}.\n")
    if not arguments or arguments[0] not in [*subcommands(), "--version"]:
        arguments.insert(0, "run")
    entry_point = EntryPoint(
        (sys.executable, pyz), [*_OWN_PLUGINS_ONLY, "-o", f"rocmtest_pyz={pyz}"], pyz, True
    )
    if sys.dont_write_bytecode:
        atexit.register(_compile_what_was_imported)
    cli.start(arguments, os.path.basename(pyz), entry_point)


def _compile_what_was_imported() -> None:
    """pip compiles what it installs even under PYTHONDONTWRITEBYTECODE; so do we, in the cache."""
    unpacked = str(sources.PACKAGE.parent) + os.sep
    for module in list(sys.modules.values()):
        spec = getattr(module, "__spec__", None)
        ours = spec and spec.cached and spec.origin.startswith(unpacked)
        if spec and ours and not os.path.exists(spec.cached):
            with contextlib.suppress(OSError):
                py_compile.compile(spec.origin, spec.cached, quiet=2)
