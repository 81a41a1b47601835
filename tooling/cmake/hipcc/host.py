"""Runs rocmtest.hostcc from the package that this file came with."""

import os
import sys

tooling = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
in_checkout = os.path.isdir(f"{tooling}/rocmtest")
# Last, so that nothing beside our package can hide a module of the standard library.
sys.path.append(tooling if in_checkout else os.path.normpath(f"{tooling}/../../.."))
sys.dont_write_bytecode = in_checkout

from rocmtest.hostcc.driver import main  # noqa: E402

sys.exit(main(sys.argv[1:]))
