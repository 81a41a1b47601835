"""Opens a CTest tree in whichever form it has: as CMake made it, or shipped."""

import sys
from pathlib import Path

from rocmtest.kinds.base import Inputs
from rocmtest.kinds.ctest.listing import CTestTree
from rocmtest.kinds.ctest.testfiles import TESTFILE, may_have_foreign_tests
from rocmtest.workspace.shipping.suite import manifest_of
from rocmtest.workspace.tree import Tree


def is_tree(root: Path) -> bool:
    return (root / TESTFILE).is_file() or bool(manifest_of(root))


def open_tree(root: Path, inputs: Inputs) -> CTestTree:
    config, runs_tests = inputs.options.ctest_config, inputs.options.keeps_records
    if not (manifest := manifest_of(root)):
        return CTestTree(root, inputs.settings, config)
    from rocmtest.kinds.ctest.shipped import ShippedTree

    return ShippedTree(manifest, inputs.settings, config, runs_tests=runs_tests)


def foreign_tests_of(tree: Tree) -> Path | None:
    """Returns the folder that has a rocmtest project's `add_test` tests, if it may have any."""
    if manifest_of(tree.tests_dir):
        return tree.tests_dir
    return tree.root if may_have_foreign_tests(tree.root) else None


def as_built(program: str) -> str:
    """Returns a program as it was shipped, since a working copy's scripts have its path in them."""
    module = sys.modules.get("rocmtest.workspace.shipping.working_copy")
    copies = module.OPEN.values() if module else ()
    return next(filter(None, (copy.stored_text(program) for copy in copies)), program)
