"""Decides which known failure applies to a test, and which endings it excuses."""

from rocmtest.model.scope import ORDINARY_FAILURE
from rocmtest.model.tests import ANY_ENDING, Excuse

#: The message of a test that passed in spite of its strict `xfail` starts with this, as in pytest.
XPASS = "[XPASS(strict)]"


def can_be_overridden(earlier: Excuse | None) -> bool:
    """A later entry overrides any excuse but a skip, because that test may hang the machine."""
    return not earlier or earlier.kind != "skip"


def covers(expected: str, ending: str) -> bool:
    """Says whether an xfail that expects one ending excuses a failure that had the other.

    An empty ending stands for an ordinary failure.
    """
    return expected == ANY_ENDING or (expected or ORDINARY_FAILURE) == (ending or ORDINARY_FAILURE)


def only_cases_passed(message: str) -> bool:
    """Says whether a whole program failed only because some cases passed in spite of an xfail.

    A JUnit file has nothing but the message. Any other fault follows those cases, or is cut off.
    """
    return message.startswith(f"{XPASS}:") and "; " not in message and not message.endswith(" ...")
