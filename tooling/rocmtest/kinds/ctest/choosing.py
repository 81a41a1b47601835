"""What a tier, --gtest-batch and --gtest-filter make of a CTest test."""

from collections.abc import Collection
from dataclasses import replace

from rocmtest.config.tiers import Labels
from rocmtest.errors import RocmtestError
from rocmtest.kinds.base import Group, Inputs, stand_in
from rocmtest.kinds.ctest.cases import has_many_cases, only_case_of, program_of
from rocmtest.kinds.ctest.categories import is_in_tier
from rocmtest.kinds.gtest.filters import selector
from rocmtest.kinds.gtest.kind import specs_of
from rocmtest.model import Outcome, TestSpec, Verdict, first_line

_MOST_REMARKS = 10


class Chooser:
    def __init__(self, inputs: Inputs, labels: Collection[str]) -> None:
        """`labels` are all those of the trees."""
        self._inputs, tier = inputs, inputs.tier
        self._labels = tier.labels_among(labels) if tier else Labels((), frozenset())
        #: On GoogleTest programs that run whole, or are out of date.
        self.remarks: list[str] = []

    def choose(self, spec: TestSpec) -> TestSpec | Group:
        options, tier, (_, entry, _) = self._inputs.options, self._inputs.tier, spec.payload
        if tier and tier.file:
            left_out = not is_in_tier(entry, tier)
            spec = replace(spec, labels=(*spec.labels, tier.name), left_out=left_out)
        if options.gtest_batch is None and options.gtest_filter is None:
            return spec
        will_run = not (spec.verdict or spec.left_out) and self._labels.fit(spec.labels)
        if will_run and (cases := self._cases_of(spec)):
            return Group(spec.name, lambda: cases)
        if options.gtest_filter is None:
            return spec
        is_wanted = (case := only_case_of(entry)) and selector(options.gtest_filter)(case)
        return spec if is_wanted else replace(spec, left_out=True)

    def _cases_of(self, spec: TestSpec) -> list[TestSpec]:
        tree, entry, has_followers = spec.payload
        why = "no entry or filter reaches its cases" if has_many_cases(entry) else ""
        if (
            self._inputs.options.ctest
            and not has_followers
            and (program := program_of(tree, entry))
        ):
            if outdated := tree.outdated.in_command(entry.command):
                if self._inputs.options.strict_ctest:
                    verdict = Verdict(Outcome.FAILED, f"--strict-ctest: {outdated}")
                    return [stand_in("ctest", spec.markers, verdict)]
                self._remark(outdated)
            try:
                like = replace(spec, markers=("ctest", "gtest"))
                return specs_of(program, self._inputs, like, own_filter=True)
            except (RocmtestError, OSError) as error:
                why = first_line(str(error))
        if why:
            self._remark(f"{entry.name} runs whole: {why}")
        return []

    def _remark(self, line: str) -> None:
        if len(self.remarks) < _MOST_REMARKS and line not in self.remarks:
            self.remarks.append(line)
