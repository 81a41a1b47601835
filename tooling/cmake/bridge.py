"""Runs rocmtest.cmake_bridge from the package that these CMake files came with."""

import sys
from pathlib import Path

tooling = Path(__file__).absolute().parents[1]
in_checkout = (tooling / "rocmtest").is_dir()
# Last, so that nothing beside our package can hide a module of the standard library.
sys.path.append(str(tooling if in_checkout else tooling.parents[2]))
sys.dont_write_bytecode = in_checkout

from rocmtest.cmake_bridge import main  # noqa: E402

main()
