"""Records, while a suite is shipped, what a run must know about its programs."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from rocmtest.config.settings import Settings
from rocmtest.workspace.build_identity import with_libraries
from rocmtest.workspace.shipping.contents import Contents
from rocmtest.workspace.shipping.paths import is_below
from rocmtest.workspace.shipping.roots import is_of_the_machine
from rocmtest.workspace.shipping.suite import ShippingError

_OF_A_GPU_VENDOR = re.compile(r"lib(amd|hsa|roc|hip|rccl|MIOpen|cu(da|blas|fft|dnn)|nv|nccl)")


def describe_programs(
    contents: Contents, stale: Mapping[str, str], settings: Settings
) -> tuple[dict[str, dict[str, Any]], dict[str, str]]:
    """Returns facts about each program, and the libraries that could not be shipped.

    Programs that need the same libraries point to the first of them with `like`. A run checks the
    libraries of only that one.
    """
    roots, binaries = contents.roots, contents.binaries
    listed = ":".join(
        [*sorted(contents.library_folders), settings.environ.get("LD_LIBRARY_PATH", "")]
    )
    described, firsts, foreign = {}, dict[object, tuple[str, list[str]]](), dict[str, str]()
    for path in sorted(contents.named & binaries.keys()):
        elf = binaries[path].elf
        if (key := (elf.needed, elf.rpath, elf.runpath)) not in firsts:
            firsts[key] = path, [each for each, _ in with_libraries({path}, listed) if each != path]
        first, libraries = firsts[key]
        loaded = [each for each in (path, *libraries) if each in binaries]
        described[roots.name_of(path)] = {
            "like": roots.name_of(first),
            "compiled_in": sorted({p for each in loaded for p in binaries[each].compiled_in}),
        }
        for library in libraries:
            if not (roots.split(library) or _is_the_machines(library, settings)):
                why = f"is loaded by {path}, but lies outside the suite's folders"
                foreign.setdefault(library, why)
    for path, cause in stale.items():
        described.setdefault(roots.name_of(path), {})["fault"] = cause
    return described, foreign


def unnamed_library_folders(contents: Contents) -> list[str]:
    """Returns the folders for LD_LIBRARY_PATH, whose relative paths did not fit into an RPATH."""
    roots = contents.roots
    dropped = {f for binary in contents.binaries.values() for f in binary.dropped_folders}
    folders = sorted(set(map(os.path.realpath, dropped)))
    searched = set(map(os.path.realpath, contents.library_folders))
    libraries = [p for p in contents.binaries if os.path.dirname(p) in searched and ".so" in p]
    uses = Counter(map(os.path.basename, libraries))
    for path in libraries:
        if os.path.dirname(path) in folders and uses[os.path.basename(path)] > 1:
            raise ShippingError(
                f"{path} could be confused with another library of that name once it is shipped; "
                "configure with -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON, and build again"
            )
    return list(map(roots.name_of, folders))


def _is_the_machines(library: str, settings: Settings) -> bool:
    is_vendors = _OF_A_GPU_VENDOR.match(os.path.basename(library))
    return bool(
        is_vendors or is_of_the_machine(library) or is_below(library, str(settings.rocm.root))
    )
