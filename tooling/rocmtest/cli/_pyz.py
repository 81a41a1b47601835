"""The command as rocprofsys-tests.pyz starts it, with `run` as the default."""

import os
import sys

from rocmtest import cli, process
from rocmtest.cli.run import Door

# Plugins that happen to be installed on the machine may not suit the pytest inside the .pyz.
_OWN_PLUGINS_ONLY = ["--disable-plugin-autoload", "-p", "xdist", "-p", "rerunfailures"]


def main() -> None:
    arguments, pyz = sys.argv[1:], os.path.realpath(sys.argv[0])
    if not arguments or arguments[0] not in cli.subcommands():
        arguments.insert(0, "run")
    door = Door((sys.executable, pyz), [*_OWN_PLUGINS_ONLY, "-o", f"rocmtest_pyz={pyz}"])
    process.interrupt_on_termination()
    cli.cli.main(arguments, prog_name=os.path.basename(pyz), obj=door)
