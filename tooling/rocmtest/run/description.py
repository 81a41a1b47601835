"""What the reports say about where a run took place, and about what it tested."""

import platform
from pathlib import Path

from rocmtest.engine.runtime import other_hip_runtime
from rocmtest.kinds.registry import Kinds
from rocmtest.model import Origin, path_in
from rocmtest.process.conventions import WINDOWS
from rocmtest.run import shipped
from rocmtest.run.context import Context
from rocmtest.system.gpu import Platform
from rocmtest.workspace import origin
from rocmtest.workspace.build_identity import build_of
from rocmtest.workspace.cmake import cache_of
from rocmtest.workspace.sources import suites_folder


def system_of(context: Context) -> dict[str, str]:
    system = {
        "Machine": f"{platform.node()}, {platform.system()} {platform.release()}",
        "GPUs": str(context.machine),
        "Built for": context.tree.built_for,
        "Under test": ", ".join(context.options.ctest) or str(context.subject.root),
        "Python": platform.python_version(),
    }
    if context.options.only_ctest_trees:  # We do not know what a CTest tree was built for.
        del system["Built for"]
    if drivers := sorted({gpu.driver for gpu in context.machine.gpus if gpu.driver}):
        system["Driver"] = ", ".join(drivers)
    if context.tree.platform is Platform.AMD:
        system["ROCm"] = rocm_description(context)
    if context.wrapper:
        system["Wrapper"] = wrapper_description(context)
    return system


def wrapper_description(context: Context) -> str:
    from rocmtest.process.secrets import secrets_in, shell_words

    return shell_words(context.wrapper, secrets_in(context.settings.environ))


def rocm_description(context: Context) -> str:
    other = other_hip_runtime(context.settings, context.runtime)
    giver = "Windows" if WINDOWS else "LD_LIBRARY_PATH"
    but = f", but {giver} gives programs the HIP runtime in {other}" if other else ""
    return f"{context.settings.rocm}{but}"


def origin_of(context: Context, kinds: Kinds) -> Origin:
    environ = context.settings.environ
    tested = shipped.origin(context) or _checked_out(context)
    found = [origin.named_by_user(environ), tested, origin.named_in_ci(environ)]
    if not (found[0].build or tested.build):
        found.append(Origin(build=build_of(kinds.programs(), environ)))
    return origin.first_known(*found)


def _checked_out(context: Context) -> Origin:
    options = context.options
    # The folder from which an installed tree is run says nothing about its commit.
    if context.tree.installed:
        return Origin(context.tree.commit, context.tree.branch)
    trees = [*map(options.path, options.ctest), context.tree.root]
    *of_ctest, ours = (cache_of(tree).get("CMAKE_HOME_DIRECTORY") for tree in trees)
    named = ((options.here / path_in(word)).resolve() for word in options.sources)
    own = [path for path in named if not path.is_relative_to(suites_folder(context.settings))]
    own = [path if path.is_dir() else path.parent for path in own[:1]]
    folders = map(Path, filter(None, [*of_ctest, *own, options.here, ours]))
    return origin.checked_out(folders, context.settings.environ)
