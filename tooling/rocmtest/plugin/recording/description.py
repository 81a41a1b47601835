"""What the reports say about where a run took place, and about what it tested."""

import platform
from pathlib import Path

import pytest

from rocmtest.files import typed_path
from rocmtest.model import Origin, path_in
from rocmtest.plugin.context import context_of, runs_only_ctest_trees
from rocmtest.plugin.header import rocm_description
from rocmtest.plugin.native import KINDS
from rocmtest.plugin.wrappers import wrapper_for_all
from rocmtest.process.secrets import secrets_in, shell_words
from rocmtest.system.gpu import Platform
from rocmtest.workspace import origin
from rocmtest.workspace.cmake import cache_of
from rocmtest.workspace.sources import suites_folder

_ORIGIN = pytest.StashKey[Origin]()


def system_of(config: pytest.Config) -> dict[str, str]:
    context = context_of(config)
    system = {
        "Machine": f"{platform.node()}, {platform.system()} {platform.release()}",
        "GPUs": str(context.machine),
        "Built for": context.tree.built_for,
        "Under test": ", ".join(config.option.rocmtest_ctest) or str(context.subject.root),
        "Python": platform.python_version(),
    }
    if runs_only_ctest_trees(config):  # what they were built for is not known
        del system["Built for"]
    if drivers := sorted({gpu.driver for gpu in context.machine.gpus if gpu.driver}):
        system["Driver"] = ", ".join(drivers)
    if context.tree.platform is Platform.AMD:
        system["ROCm"] = rocm_description(context)
    if wrapper := wrapper_for_all(config):
        system["Wrapper"] = shell_words(wrapper, secrets_in(context.settings.environ))
    return system


def origin_of(config: pytest.Config) -> Origin:
    if _ORIGIN not in config.stash:
        environ = context_of(config).settings.environ
        found = [origin.named_by_user(environ), _checked_out(config), origin.named_in_ci(environ)]
        if not found[0].build and KINDS in config.stash:
            found.append(Origin(build=origin.build_of(config.stash[KINDS].programs())))
        config.stash[_ORIGIN] = origin.first_known(*found)
    return config.stash[_ORIGIN]


def _checked_out(config: pytest.Config) -> Origin:
    context, here = context_of(config), config.invocation_params.dir
    if context.tree.installed:  # it is run from anywhere, which says nothing about it
        return Origin(context.tree.commit, context.tree.branch)
    trees = [*(typed_path(here, tree) for tree in config.option.rocmtest_ctest), context.tree.root]
    *of_ctest, ours = (cache_of(tree).get("CMAKE_HOME_DIRECTORY") for tree in trees)
    named = ((here / path_in(word)).resolve() for word in config.args)
    own = [path for path in named if not path.is_relative_to(suites_folder(context.settings))]
    own = [path if path.is_dir() else path.parent for path in own[:1]]
    folders = map(Path, filter(None, [*of_ctest, *own, here, ours]))
    return origin.checked_out(folders, context.settings.environ)
