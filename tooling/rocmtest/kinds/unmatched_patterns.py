"""Fails a tier if one of its patterns selects nothing, since tests would be lost unnoticed."""

from collections.abc import Iterator

from rocmtest.config.tiers import PatternCheck, Tier
from rocmtest.kinds.base import Group
from rocmtest.model import Outcome, TestSpec, Verdict, name_for_id


def unmatched_patterns(
    tier: Tier | None, own: PatternCheck, kind: str, markers: tuple[str, ...]
) -> Iterator[Group]:
    """Yields a failed test for each such pattern. The first kind with tests does this for all."""
    if not (tier and tier.file and tier.checks[:1] == [own]):
        return

    def tests() -> Iterator[TestSpec]:
        found = [each for check in tier.checks for each in check()]
        used = {pattern for _, pattern, selects in found if selects}
        idle = {pattern: category for category, pattern, _ in found if pattern not in used}
        for pattern, category in idle.items():
            reason = f"{pattern} of the category {category} in {tier.file} selects no test"
            yield TestSpec(
                name_for_id(pattern),
                kind,
                markers=markers,
                labels=(tier.name,),
                verdict=Verdict(Outcome.FAILED, f"the pattern {reason}; correct it or remove it"),
            )

    yield Group("categories", tests)
