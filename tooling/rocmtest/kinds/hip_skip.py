"""How HIP's own tests say that they skip. CTest imports this for every HIT test."""

from rocmtest.process import Log

MARKER = "HIP_SKIP_THIS_TEST"


def reason_for_skip(log: Log) -> str:
    """Empty if it has no marker."""
    if not any(MARKER in block for block in log.blocks()):
        return ""
    said = log.search(r"Skipping test\. Reason: *(\S.{0,200})")
    return said[1].strip() if said else f"it printed {MARKER}"
