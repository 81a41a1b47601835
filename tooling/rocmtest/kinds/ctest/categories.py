"""Decides which CTest tests belong to the categories of a tier."""

import os
from collections.abc import Iterator, Sequence

from rocmtest.config.categories import Category
from rocmtest.config.tiers import Tier
from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.listing import CTestError
from rocmtest.kinds.ctest.regex import compile_regex


def is_in_tier(entry: Entry, tier: Tier) -> bool:
    """Says whether a test is in the tier.

    As in ROCm's parser, larger tiers include smaller ones.
    """
    if any(_fits(each.excluded, entry, tier) for each in tier.known if each.name == tier.name):
        return False
    if any(map(tier.is_excluded_by, added_labels(entry, tier))):
        return False
    return any(
        _has(category, entry, tier)
        and not _fits(category.without_tests, entry, tier)
        and (tier.inherits(category) or not _fits(category.excluded, entry, tier))
        for category in tier.categories_for_ctest
    )


def added_labels(entry: Entry, tier: Tier) -> Iterator[str]:
    """Yields the labels that the file's `general_exclude` gives a test."""
    for patterns, labels in tier.known[0].labelling:
        yield from labels if _fits(patterns, entry, tier) else ()


def patterns_met(entries: Sequence[Entry], tier: Tier) -> Iterator[tuple[str, str, bool]]:
    labels = {label for entry in entries for label in entry.words("LABELS")}
    for category in tier.categories_for_ctest:
        for pattern in category.patterns:
            yield category.name, pattern, any(_fits([pattern], entry, tier) for entry in entries)
        yield from ((category.name, label, label in labels) for label in category.test_labels)


def _has(category: Category, entry: Entry, tier: Tier) -> bool:
    has_label = not set(category.test_labels).isdisjoint(entry.words("LABELS"))
    return has_label or _fits(category.patterns, entry, tier)


def _fits(patterns: Sequence[str], entry: Entry, tier: Tier) -> bool:
    try:
        return any(compile_regex(f"^{p}$").search(os.fsencode(entry.name)) for p in patterns)
    except ValueError as error:
        raise CTestError(
            f"{tier.file}: a pattern for CTest's tests must be a CMake regular "
            f"expression, but {error}; to choose among GoogleTest's cases, name their "
            "program with --gtest"
        ) from error
