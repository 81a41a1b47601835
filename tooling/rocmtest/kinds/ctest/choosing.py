"""Applies the tier, --gtest-batch and --gtest-filter to a CTest test."""

from collections.abc import Collection
from dataclasses import replace

from rocmtest.config.tiers import Labels
from rocmtest.errors import RocmtestError
from rocmtest.kinds.base import Group, Inputs, stand_in
from rocmtest.kinds.ctest.cases import can_be_split, has_many_cases, program_of
from rocmtest.kinds.ctest.categories import added_labels, is_in_tier
from rocmtest.kinds.ctest.discovered import Discovered
from rocmtest.kinds.ctest.jobs import in_parts, with_deliberate_skip
from rocmtest.kinds.ctest.running import Launch
from rocmtest.model import Outcome, TestSpec, Verdict, first_line

_MOST_REMARKS = 10


class Chooser:
    def __init__(self, inputs: Inputs, labels: Collection[str]) -> None:
        """`labels` has every label in the trees."""
        self._inputs, tier = inputs, inputs.tier
        self._labels = tier.labels_among(labels) if tier else Labels((), frozenset())
        self._discovered = Discovered(inputs, self._remark)
        #: These remarks say why GoogleTest programs run whole.
        self.remarks: list[str] = []

    def choose(self, spec: TestSpec, test_id: str) -> TestSpec | Group:
        options, tier = self._inputs.options, self._inputs.tier
        if tier and tier.file:
            left_out = spec.left_out or not is_in_tier(spec.payload.entry, tier)
            labels = (*spec.labels, tier.name, *added_labels(spec.payload.entry, tier))
            spec = replace(spec, labels=labels, left_out=left_out)
        spec = with_deliberate_skip(spec) if options.therock else spec
        chosen = self._by_cases(spec, test_id)
        if isinstance(chosen, Group) or chosen.left_out:
            return chosen
        chosen = self._discovered.with_batch_key(chosen)
        if options.therock and not self._inputs.entry_for_the_whole(test_id):
            return in_parts(chosen, options)
        return chosen

    def _by_cases(self, spec: TestSpec, test_id: str) -> TestSpec | Group:
        options = self._inputs.options
        if options.gtest_batch is None and options.gtest_filter is None:
            return spec
        if spec.left_out or not self._labels.fit(spec.labels):
            return spec
        if not spec.verdict and (cases := self._cases_of(spec, test_id)):
            return Group(spec.name, lambda: cases)
        if options.gtest_filter is None:
            return spec
        from rocmtest.kinds.ctest.filtering import filtered

        spec, why_unfiltered = filtered(spec, self._inputs)
        if why_unfiltered:
            self._remark(
                f"--gtest-filter does not select cases within {spec.title}: {why_unfiltered}"
            )
        return spec

    def _cases_of(self, spec: TestSpec, test_id: str) -> list[TestSpec]:
        from rocmtest.kinds.gtest.kind import specs_of

        launch: Launch = spec.payload
        tree, entry, options = launch.tree, launch.entry, self._inputs.options
        if options.ctest_verdicts or tree.request.arguments or not has_many_cases(entry):
            return []
        why = "its properties or its arguments apply to the whole program"
        if named := self._inputs.entry_for_the_whole(test_id):
            why = f"{named} applies to the whole program"
        elif options.ctest and not launch.has_followers and can_be_split(entry):
            if wrong := tree.programs.why_wrong(tree.programs.reach(entry, entry.command)):
                if tree.effects.preparation:  # The preparation may still build it.
                    return []
                return [stand_in("ctest", spec.markers, Verdict(Outcome.ERROR, wrong))]
            try:
                like = replace(spec, markers=("ctest", "gtest"))
                return specs_of(program_of(tree, entry), self._inputs, like, own_filter=True)
            except (RocmtestError, OSError) as error:
                why = first_line(str(error))
        self._remark(f"{entry.name} runs whole: {why}")
        return []

    def _remark(self, line: str) -> None:
        if len(self.remarks) < _MOST_REMARKS and line not in self.remarks:
            self.remarks.append(line)
