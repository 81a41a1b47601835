"""What CTest starts for a HIT test, from the copy of the package that is in the build tree."""

import gc
import sys

gc.disable()
sys.path.append(__file__.rsplit("/", 5)[0])
sys.dont_write_bytecode = False  # that copy is ours, and compiling it would double the cost

from rocmtest.kinds.hit.under_ctest import main  # noqa: E402

main()
