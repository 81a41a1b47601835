"""These rules are in `model/unfinished.py`. `run/` still imports them from here."""

from rocmtest.model.unfinished import is_unfinished, unfinished_tests

__all__ = ["is_unfinished", "unfinished_tests"]
