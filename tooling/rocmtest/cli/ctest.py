"""Lists `rocmtest ctest` in the help. It normally starts without click, which would drop `--`."""

from rocmtest.cli._commands import command_with_own_parser
from rocmtest.cli._ctest.main import main

command = command_with_own_parser("ctest", "Run a CTest tree with ctest's own command line.", main)
