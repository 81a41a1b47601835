"""The entry point of the .pyz. Every Python must be able to parse this file."""

import os
import sys

if sys.version_info < (3, 10):  # noqa: UP036
    name = os.path.basename(sys.argv[0])
    sys.exit(name + " needs Python 3.10 or newer; this is " + sys.version.split()[0])

import _bootstrap
from _rocmtest_cache import cache_folder

if not os.environ.get("SHIV_ROOT"):
    os.environ["SHIV_ROOT"] = str(cache_folder(os.environ) / "pyz")
# shiv would put this file's packages after PYTHONPATH, which may have another rocmtest or pytest.
_bootstrap.get_first_sitedir_index = lambda: 1
try:
    _bootstrap.bootstrap()
except OSError as error:
    folder = os.environ["SHIV_ROOT"]
    sys.exit("cannot unpack into " + folder + ": " + str(error) + "; set ROCMTEST_CACHE_DIR")
