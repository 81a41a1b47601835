"""Shortens the long lists of a report."""

from collections.abc import Sequence


def shortened(lines: Sequence[str], most: int | None) -> list[str]:
    """Returns the first `most` lines and one that counts the rest. None keeps them all."""
    shown = list(lines[:most])
    return [*shown, f"and {len(lines) - len(shown)} more"] if len(shown) < len(lines) else shown
