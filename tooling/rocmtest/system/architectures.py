"""Which GPUs can run the code that was compiled for an architecture."""

import re
from collections.abc import Mapping, Sequence

#: As in LLVM's table of generic processors. gfx908 and gfx90a belong to no family.
_GENERIC = {
    "gfx9-generic": r"gfx90[02469c]",
    "gfx9-4-generic": r"gfx94[012]|gfx950",
    "gfx10-1-generic": r"gfx101[0-3]",
    "gfx10-3-generic": r"gfx103[0-6]",
    "gfx11-generic": r"gfx11[05][0-3]",
    "gfx11-7-generic": r"gfx117[0-2]",
    "gfx12-generic": r"gfx120[01]",
    "gfx12-5-generic": r"gfx125[01]",
    # The runtime compiles SPIR-V for whichever GPU it finds.
    "amdgcnspirv": r"gfx.*",
}
_INTEGRATED = re.compile(r"gfx(90[29c]|103[3567]|1103|115.)")


def amd_arch(major: int, minor: int, stepping: int) -> str:
    return f"gfx{major}{minor:x}{stepping:x}"


def arch_of_version(version: int) -> str:
    """Returns the architecture for KFD's gfx_target_version."""
    return amd_arch(version // 10000, version // 100 % 100, version % 100)


def is_integrated(arch: str | None) -> bool:
    """Whether this is a Radeon that is part of the processor."""
    return bool(_INTEGRATED.fullmatch(arch or ""))


def amd_can_run(built: Sequence[str], arch: str, environ: Mapping[str, str]) -> bool:
    wrong_mode = "xnack-" if environ.get("HSA_XNACK") == "1" else "xnack+"
    return any(
        re.fullmatch(_GENERIC.get(base, re.escape(base)), arch) and wrong_mode not in features
        for base, *features in (each.split(":") for each in built)
    )


def nvidia_can_run(built: Sequence[str], arch: str, environ: Mapping[str, str]) -> bool:
    """The embedded PTX runs on later GPUs too, unless a suffix ties it to a chip or a family."""
    own = capability(arch)
    for each in built:
        oldest = capability(each)
        newest = {"a": oldest, "f": oldest // 10 * 10 + 9}.get(each[-1], own)
        if oldest <= own <= newest:
            return True
    return False


def capability(arch: str) -> int:
    return int(arch.removeprefix("sm_").rstrip("af"))
