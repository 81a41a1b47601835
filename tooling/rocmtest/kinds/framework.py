"""What the kinds for GoogleTest and Catch2 share: each case of each program is a test."""

import functools
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from rocmtest.config.categories import Category
from rocmtest.errors import RocmtestError
from rocmtest.kinds.base import Group, Inputs, Kind, stand_in
from rocmtest.kinds.programs import (
    NO_GOOGLETEST,
    Program,
    ProgramError,
    named_by_user,
    registered_in,
)
from rocmtest.kinds.unmatched_patterns import unmatched_patterns
from rocmtest.model import Outcome, TestSpec, Verdict


class FrameworkKind(Kind):
    #: This is also the kind's name and its marker. The option `--NAME-arg` goes with it.
    NAMED_BY: ClassVar[str]
    HIDES_GPU_USE = True

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        flag, options = f"--{self.NAMED_BY}", vars(inputs.options)
        paths, args = options[self.NAMED_BY], options[f"{self.NAMED_BY}_arg"]
        if args and not paths:
            raise ProgramError(f"{flag}-arg needs {flag}")
        self._named = named_by_user(flag, paths, args, inputs.here)
        #: A program's cases, by its name and the arguments and variables that a category adds.
        self._listed: dict[tuple[str, Hashable], list[TestSpec]] = {}
        is_in_use = self._named or not (options["ctest"] or options["gtest"] or options["catch2"])
        if inputs.tier and inputs.tier.file and is_in_use and self._all():
            if self._named and not inputs.tier.categories:
                raise inputs.tier.unknown()
            inputs.tier.checks.append(self._patterns_met)

    @abstractmethod
    def cases_of(self, program: Program) -> list[TestSpec]: ...

    @abstractmethod
    def chooser(self, category: Category) -> Callable[[TestSpec], bool]:
        """Returns a function that says whether a case is in the category."""

    @abstractmethod
    def patterns_of(self, category: Category) -> Iterator[tuple[str, Category]]:
        """Yields each pattern of the category, with a category that has only that pattern."""

    def as_whole_in(self, category: Category, spec: TestSpec) -> TestSpec | None:
        """If the test is a whole program, returns it restricted to the category's cases."""
        return None

    def arguments_in(self, category: Category, program: Program) -> tuple[str, ...]:
        """Returns the arguments that the category adds to the program's own."""
        return category.args

    def discover(self) -> Iterator[Group]:
        for program in self._all():
            yield Group(program.name, functools.partial(self._tests_of, program))
        kind = self.NAMED_BY
        yield from unmatched_patterns(self.inputs.tier, self._patterns_met, kind, (kind,))

    def programs(self) -> Iterator[Path]:
        return (each.path for each in self._all() if each.path)

    def markers_of(self, program: Program) -> tuple[str, ...]:
        limit = [f"timeout={program.timeout}"] if program.timeout else []
        return self.NAMED_BY, *program.markers, *limit

    def _all(self) -> list[Program]:
        return self._named or registered_in(self.inputs.tree, self.NAMED_BY)

    def _tests_of(self, program: Program) -> list[TestSpec]:
        if program.path is None:
            return self._unlisted(program, Verdict(Outcome.SKIPPED, NO_GOOGLETEST, missing="gtest"))
        tier = self.inputs.tier
        try:
            if tier and tier.file:
                return self._in_categories(program, tier.name, tier.categories)
            return self.cases_of(program)
        except RocmtestError as error:
            if self._named or self.inputs.options.collectonly:
                raise
            return self._unlisted(program, Verdict(Outcome.ERROR, str(error)))

    def _in_categories(
        self, program: Program, tier: str, categories: Sequence[Category]
    ) -> list[TestSpec]:
        """Makes one test of a case for each way in which the categories start its program."""
        tests: dict[tuple[str, Hashable], tuple[TestSpec, Category]] = {}
        others: dict[str, TestSpec] = {}
        for category in categories:
            has, way = self.chooser(category), category.way_to_start
            for spec in self._cases_in(program, category):
                if whole := self.as_whole_in(category, spec):
                    tests[spec.name, category.name] = whole, category
                elif has(spec) and not spec.left_out:
                    tests.setdefault((spec.name, way), (spec, category))
                else:
                    others[spec.name] = spec
        uses, chosen = Counter(name for name, _ in tests), []
        for spec, category in tests.values():
            suffix = category.suffix if uses[spec.name] > 1 else ""
            name, title = spec.name + suffix, spec.title and spec.title + suffix
            labels, timeout = (*spec.labels, tier), category.timeout
            chosen.append(replace(spec, name=name, title=title, labels=labels, timeout=timeout))
        return chosen + [replace(s, left_out=True) for s in others.values() if s.name not in uses]

    def _cases_in(self, program: Program, category: Category) -> list[TestSpec]:
        """Lists the cases with the category's arguments and variables, which may change them."""
        if (key := (program.name, category.way_to_start)) not in self._listed:
            environment = {**program.environment, **category.environment}
            args = program.args + self.arguments_in(category, program)
            variant = replace(program, args=args, environment=environment)
            self._listed[key] = self.cases_of(variant)
        return self._listed[key]

    def _patterns_met(self) -> Iterator[tuple[str, str, bool]]:
        """Says which patterns select a case. A program that cannot be listed may have any case."""
        assert self.inputs.tier
        for category in self.inputs.tier.categories:
            cases, is_known = [], True
            for program in self._all():
                try:
                    own = self._cases_in(program, category) if program.path else []
                    cases += own
                    is_known &= bool(own) and not self.as_whole_in(category, own[0])
                except RocmtestError:
                    is_known = False
            for pattern, alone in self.patterns_of(category):
                yield category.name, pattern, not is_known or any(map(self.chooser(alone), cases))

    def _unlisted(self, program: Program, verdict: Verdict) -> list[TestSpec]:
        return [stand_in(self.NAMED_BY, self.markers_of(program), verdict)]
