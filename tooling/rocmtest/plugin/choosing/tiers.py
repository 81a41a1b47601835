"""--tier, --categories, and --therock, which takes the same choices from TheRock's variables."""

import os
import platform
from collections.abc import Collection

import pytest

from rocmtest.config.rules import AUTO
from rocmtest.config.therock import TheRockJob
from rocmtest.config.tiers import Labels, Tier, family_in, tiers_among
from rocmtest.errors import SettingError
from rocmtest.files import typed_path
from rocmtest.plugin.context import context_of
from rocmtest.plugin.gpu import gpu_support_of

_JOB = pytest.StashKey[TheRockJob]()
_TIER = pytest.StashKey[Tier | None]()


def take_job_from_therock(config: pytest.Config) -> None:
    """Flags that the user gave beside --therock have the last word."""
    option = config.option
    try:
        job = config.stash[_JOB] = TheRockJob.read(os.environ)
        option.rocmtest_ctest = option.rocmtest_ctest or [str(job.tests_folder())]
    except SettingError as error:
        raise pytest.UsageError(str(error)) from error
    given = {"shard": job.shard, "rocmtest_tier": job.label, "rocmtest_gtest_batch": AUTO}
    for name, value in (given | {"rocmtest_ctest_timeout": job.timeout}).items():
        vars(option)[name] = value if vars(option)[name] is None else vars(option)[name]
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    for name, value in job.variables(os.environ).items():
        patch.setenv(name, value)
    # A program that we run whole would otherwise leave out cases that no other shard has.
    for name in ("GTEST_SHARD_INDEX", "GTEST_TOTAL_SHARDS"):
        patch.delenv(name, raising=False)


def tier_of(config: pytest.Config) -> Tier | None:
    if _TIER not in config.stash:
        name, file = config.option.rocmtest_tier, config.option.rocmtest_categories
        if name == "" and _JOB not in config.stash:
            raise pytest.UsageError("--tier needs a name")
        tier = None if name is None else Tier(name, _arch(config))
        if file:
            path, system = typed_path(config.invocation_params.dir, file), platform.system()
            tier = Tier.from_file(name, path, _arch(config), system.lower())
        config.stash[_TIER] = tier
    return config.stash[_TIER]


def _arch(config: pytest.Config) -> str:
    family = family_in(context_of(config).settings.families)
    found = next((gpu.arch for gpu in gpu_support_of(config).gpus if gpu.arch), "")
    return family or found if _JOB in config.stash else found or family


def labels_of_tier(tier: Tier, present: Collection[str], *, is_certain: bool) -> Labels:
    """Not `is_certain` if some tests, and so their labels, could not be listed."""
    if is_certain and tier.name and tier.name not in present and not tier.file:
        known = ", ".join(tiers_among(present))
        hint = f"the tiers are: {known}" if known else "no test has a label; see --categories"
        raise pytest.UsageError(f"there is no tier {tier.name!r}; {hint}")
    return tier.labels_among(present)


def header(config: pytest.Config) -> list[str]:
    job, tier = config.stash.get(_JOB, None), tier_of(config)
    lines = [f"TheRock's job: {job.component}, {job.test_type}, in {job.rocm}"] if job else []
    if tier and tier.name:
        source = f"the categories in {tier.file}" if tier.file else "CTest's labels"
        lines.append(f"tier {tier.name} for {tier.arch or 'no architecture'}, by {source}")
    return lines
