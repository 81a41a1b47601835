"""The command as rocprofsys-tests.pyz starts it, with `run` as the default."""

import os
import sys

from rocmtest import cli

# Plugins that happen to be installed on the machine may not suit the pytest inside the .pyz.
_OWN_PLUGINS_ONLY = ["--disable-plugin-autoload", "-p", "xdist", "-p", "rerunfailures"]


def main() -> None:
    arguments = sys.argv[1:]
    if arguments and arguments[0] in cli.subcommands():
        name, *arguments = arguments
    else:
        name = "run"
    if name == "run":
        home = f"rocmtest_pyz={os.path.realpath(sys.argv[0])}"
        arguments = [*_OWN_PLUGINS_ONLY, "-o", home, *arguments]
    cli.main([name, *arguments])
