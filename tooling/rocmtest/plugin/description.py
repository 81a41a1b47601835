"""What the reports say about where a run took place, and about what it tested."""

import platform

import pytest

from rocmtest.model import Origin
from rocmtest.plugin.context import context_of, rocm_description
from rocmtest.plugin.wrappers import wrapper_for_all
from rocmtest.process.secrets import secrets_in, shell_words
from rocmtest.system.gpu import Platform

_ORIGIN = pytest.StashKey[Origin]()


def system_of(config: pytest.Config) -> dict[str, str]:
    context = context_of(config)
    system = {
        "Machine": f"{platform.node()}, {platform.system()} {platform.release()}",
        "GPUs": str(context.machine),
        "Built for": context.tree.built_for,
        "Under test": ", ".join(config.option.ctest) or str(context.subject.root),
        "Python": platform.python_version(),
    }
    if context.tree.platform is Platform.AMD:
        system["ROCm"] = rocm_description(context)
    if wrapper := wrapper_for_all(config):
        system["Wrapper"] = shell_words(wrapper, secrets_in(context.settings.environ))
    return system


def origin_of(config: pytest.Config) -> Origin:
    return Origin()
