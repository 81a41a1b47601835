"""Recognises how HIP's own tests say that they skip. Under CTest, every HIT test imports this."""

import re

from rocmtest.process import Log

MARKER = "HIP_SKIP_THIS_TEST"
_REASON = r"Skipping test\. Reason: *(\S.{0,200})"


def reason_for_skip(log: Log) -> str:
    """Returns the reason for the skip, or an empty string if the log has no skip marker."""
    if not any(MARKER in block for block in log.blocks()):
        return ""
    return _reason(log.search(_REASON))


def reason_in(text: str) -> str:
    return _reason(re.search(_REASON, text)) if MARKER in text else ""


def _reason(said: "re.Match[str] | None") -> str:
    return said[1].strip() if said else f"it printed {MARKER}"


def line_about_too_few_gpus(log: Log) -> str:
    """Returns the line in which an older HIP test says that it has too few GPUs."""
    if not any("gpu" in text or "device" in text for text in map(str.lower, log.blocks())):
        return ""
    said = log.search(
        r"(?im)^(?=.{0,200}(?:skip|require|need))(?=.{0,200}(?:gpus?|devices)\b)"
        r".{0,200}(?:(?:less than |< ?)2\b(?! ?[kmg]i?b)|(?:at ?least|minimum of) (?:2|two) gpu).*"
        r"|^.{0,200}not enough gpus.{0,200}"
    )
    return said[0].strip() if said else ""
