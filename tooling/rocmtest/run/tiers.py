"""Reads the tier from --tier and --categories."""

import platform
from collections.abc import Collection, Iterable

from rocmtest.config.tiers import Labels, Tier, family_in, tiers_among
from rocmtest.errors import SettingError
from rocmtest.run.context import Context
from rocmtest.run.tests import Test


def tier_of(context: Context) -> Tier | None:
    options = context.options
    if options.tier == "" and not options.therock_job:
        raise SettingError("--tier needs a name")
    if options.categories:
        path, system = options.path(options.categories), platform.system().lower()
        return Tier.from_file(options.tier, path, _arch(context), system)
    return None if options.tier is None else Tier(options.tier, _arch(context))


def _arch(context: Context) -> str:
    family = family_in(context.settings.families)
    found = next((gpu.arch for gpu in context.gpus.gpus if gpu.arch), "")
    return family or found if context.options.therock_job else found or family


def are_disabled_here(tests: Iterable[Test]) -> bool:
    """Says whether TheRock's job disables all these suites on this architecture."""
    verdicts = [test.spec and test.spec.verdict for test in tests]
    return bool(verdicts) and all(verdict and verdict.disabled_here for verdict in verdicts)


def labels_of_tier(tier: Tier, present: Collection[str], *, is_certain: bool) -> Labels:
    """Returns the tier's labels. `is_certain` is false if some tests could not be listed."""
    if is_certain and tier.name and tier.name not in present and not tier.file:
        known = ", ".join(tiers_among(present))
        hint = f"the tiers are: {known}" if known else "no test has a label; see --categories"
        raise SettingError(f"there is no tier {tier.name!r}; {hint}")
    return tier.labels_among(present)
