"""The names that --require accepts."""

import re
from collections.abc import Sequence

from rocmtest.errors import SettingError

NAMES = ("gpu", "gtest", "hardware", "lkg", "mpi", "rocprofsys", "rocprofv3", "tools", "traces")
REQUIRE = {
    "action": "append",
    "default": [],
    "metavar": "NAME[,NAME]",
    "help": "Fail, instead of skipping tests, if this is missing. "
    f"The names are gpus=N, {', '.join(NAMES)}.",
}


def parse_required(values: Sequence[str]) -> tuple[frozenset[str], int]:
    """Returns the names, and how many GPUs one test must be able to have."""
    names, gpus = set(), 0
    for word in filter(None, map(str.strip, ",".join(values).lower().split(","))):
        if count := re.fullmatch(r"gpus? *= *([1-9]\d{0,3})", word):
            gpus = max(gpus, int(count[1]))
        else:
            names.add(word)
    if unknown := sorted(names - set(NAMES)):
        known = ", ".join([*NAMES, "gpus=N"])
        raise SettingError(f"--require does not know {', '.join(unknown)}; choose from {known}")
    return frozenset(names | {"gpu"} if gpus or "hardware" in names else names), gpus
