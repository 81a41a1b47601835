"""Finds the tree that a run tests, and the machine that it runs on."""

from dataclasses import replace
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.model import path_in
from rocmtest.run.options import Options
from rocmtest.system.detect import Machine, detect
from rocmtest.system.gpu import Platform
from rocmtest.workspace.ordinary import was_made_as_ordinary
from rocmtest.workspace.platforms import refuse_broken_gpu
from rocmtest.workspace.shipping.suite import manifest_of, read_suite
from rocmtest.workspace.tree import Tree, UnderTest, find_under_test


def find_subject(options: Options, settings: Settings) -> UnderTest:
    no_tree = Tree.none(options.here)
    shipped = _shipped_among(options)
    if options.only_ctest_trees or (shipped and not options.ctest):
        # The .pyz may be run inside its prefix.
        name = read_suite(shipped[0]).name if len(shipped) == 1 else ""
        built = _ordinary_build(options, settings)
        return UnderTest(None, bool(options.pyz or shipped), no_tree, None, shipped, name, built)
    near = [options.pyz, *map(path_in, options.sources)]
    subject = find_under_test(
        settings,
        build_dir=options.path(options.build_dir).resolve() if options.build_dir else None,
        near=[(options.here / path).resolve() for path in near if path],
        fallback=None if options.needs_tree and options.slurm is None else no_tree,
    )
    if subject.tree == no_tree:
        subject = replace(subject, ordinary_build=_ordinary_build(options, settings))
    is_whole = subject.tree.installed and not _names_native_tests(options)
    own = manifest_of(subject.tree.tests_dir) if is_whole else None
    return replace(subject, shipped=(own,) if own else shipped)


def _names_native_tests(options: Options) -> bool:
    """If the command line was refused, `options` has only some of its attributes."""
    return any(map(vars(options).get, ("ctest", "gtest", "catch2", "therock")))


def _ctest_trees(options: Options) -> list[Path]:
    """If the command line was refused, `options` has only the last --ctest."""
    words = [options.ctest] if isinstance(options.ctest, str) else options.ctest or []
    return list(map(options.path, words))


def _ordinary_build(options: Options, settings: Settings) -> Path | None:
    """Returns the run's one build folder, if `rocmtest build` made it for an ordinary project."""
    if options.build_dir:
        return None  # It gets the output in any case.
    folders = _ctest_trees(options) or [settings.build_dir or options.here / "build"]
    return folders[0].resolve() if len(folders) == 1 and was_made_as_ordinary(folders[0]) else None


def _shipped_among(options: Options) -> tuple[Path, ...]:
    """Returns the shipped suites that --ctest names, or else the pytest suite of the .pyz."""
    if not options.pyz or _names_native_tests(options):
        return tuple(dict.fromkeys(filter(None, map(manifest_of, _ctest_trees(options)))))
    manifest = manifest_of(options.pyz)
    return (manifest,) if manifest and read_suite(manifest).pytest else ()


def find_machine(
    options: Options, subject: UnderTest, settings: Settings
) -> tuple[UnderTest, Machine]:
    """Detects the machine, and gives the subject a platform if it had none.

    This does not start an emulator.
    """
    machine, tree = detect(settings) if options.emulate is None else Machine(), subject.tree
    if tree == Tree.none(options.here):
        # Those programs were presumably built for the GPUs that are here.
        platform = machine.platform
        archs = machine.default_archs(platform, spare_too=options.gpu_pool is not None)
        if options.emulate is not None:
            from rocmtest.system.emulator_launch import Request

            platform, archs = Platform.AMD, (Request.parse(options.emulate, options.here).arch,)
        tree = replace(tree, platform=platform, archs=archs)
    if machine.emulator or not (tree.platform is Platform.HOST and tree.platform_was_named):
        refuse_broken_gpu(machine)
    return replace(subject, tree=tree), machine
