"""Selects the Python tests of a tier in test_categories.yaml, and applies its settings to them."""

import functools
import os
import platform
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rocmtest.config.categories import Category
from rocmtest.config.expressions import compile_expression
from rocmtest.config.tiers import Tier
from rocmtest.run.tests import Test


class PythonTier:
    def __init__(self, tier: Tier | None) -> None:
        chosen = tier.categories if tier and tier.file else []
        self._categories = [each for each in chosen if each.test_paths or each.pytest_markers]
        self._folder = Path(os.path.abspath(tier.file)).parent if tier and tier.file else Path()
        self._skips = f"skip-{tier.arch}" if tier else ""
        self._compiled = functools.cache(compile_expression)
        #: Every category has the file's variables, and few have any of their own.
        self.env = tuple(self._categories[0].environment.items()) if self._categories else ()

    @classmethod
    def of_file(cls, name: str, path: Path) -> "PythonTier":
        """Reads a tier for a caller that knows nothing about the machine yet."""
        return cls(Tier.from_file(name, path, "", platform.system().lower()))

    @property
    def paths(self) -> list[Path]:
        return list(
            dict.fromkeys(path for each in self._categories for path in self._paths_of(each))
        )

    def category_of(self, test: Test) -> Category | None:
        if test.spec or self._skips in test.markers:
            return None
        return next((each for each in self._categories if self._has(each, test)), None)

    def _has(self, category: Category, test: Test) -> bool:
        def fits_any(expressions: Sequence[str]) -> bool:
            return any(self._compiled(text)(test.all_markers.__contains__) for text in expressions)

        is_marked = not category.pytest_markers or fits_any(category.pytest_markers)
        is_inside = any(map(test.path.is_relative_to, self._paths_of(category)))
        return is_inside and is_marked and not fits_any(category.exclude_markers)

    def _paths_of(self, category: Category) -> list[Path]:
        return [
            Path(os.path.normpath(self._folder / path)) for path in category.test_paths or ["."]
        ]

    def with_policy(self, test: Test) -> Test:
        """Applies the tier's timeout and variables. A marker's own timeout takes precedence."""
        if not (category := self.category_of(test)):
            return test
        timeout, env = test.policy.timeout or category.timeout, tuple(category.environment.items())
        return replace(test, policy=test.policy._replace(timeout=timeout, env=env))

    def warnings(self) -> Iterator[str]:
        yield from (
            f"{path} of the tier's test_paths does not exist"
            for path in self.paths
            if not path.exists()
        )
        for each in (each for each in self._categories if each.pytest_args):
            yield f"The pytest_args of {each.name} were not applied: {' '.join(each.pytest_args)}"
