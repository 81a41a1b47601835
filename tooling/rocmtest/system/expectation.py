"""The GPUs that a machine is said to have, as in `8xgfx942`."""

import re
from collections import Counter
from collections.abc import Sequence

from rocmtest.config.conditions import arch_fits
from rocmtest.errors import SettingError
from rocmtest.system.gpu import Gpu

_PART = re.compile(r"(\d{1,4})(?: *[x*\N{MULTIPLICATION SIGN}] *(\w[\w .+-]*))?", re.IGNORECASE)


def difference(expected: str, gpus: Sequence[Gpu]) -> str:
    """Empty if they are just those. Each part is a count, and perhaps an architecture or model."""
    usual = re.sub(r"\b(\w+):(\d{1,4})\b", r"\2x\1", expected)  # as --emulate has it
    parts = [_PART.fullmatch(part.strip()) for part in usual.split(",")]
    if not all(parts):
        raise SettingError(
            f"--expect-gpus is {expected[:80]!r}; give a count, as in 8, 8xgfx942, 4xH100 "
            "or 2xgfx90a,1xgfx1100"
        )
    left, is_met = list(gpus), True
    for count, model in sorted((p.groups("") for p in parts if p), key=lambda p: not p[1]):
        fitting = [gpu for gpu in left if _is_a(model, gpu)][: int(count)]
        left = [gpu for gpu in left if not any(gpu is each for each in fitting)]
        is_met &= len(fitting) == int(count)
    if is_met and not left:
        return ""
    found = ", ".join(f"{count} x {gpu}" for gpu, count in Counter(map(str, gpus)).items())
    return f"--expect-gpus {expected}, but this machine has {found or 'no GPU'}"


def _is_a(model: str, gpu: Gpu) -> bool:
    """By what the chip is, whatever HSA_OVERRIDE_GFX_VERSION makes it pass for."""
    in_name = re.search(rf"(?i)(?<![a-z0-9]){re.escape(model)}(?![a-z0-9])", gpu.name or "")
    return not model or arch_fits(model, gpu.physical_arch or gpu.arch or "") or bool(in_name)
