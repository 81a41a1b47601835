"""Makes the run's tests from what the kinds discover, and applies the options and rules to them."""

import functools
import itertools
from dataclasses import replace
from pathlib import Path

from rocmtest.kinds.base import Inputs
from rocmtest.kinds.registry import Kinds
from rocmtest.model import Needs, TestSpec, pinned_id
from rocmtest.run.context import Context
from rocmtest.run.known_cases import KnownCases
from rocmtest.run.python.tiers import PythonTier
from rocmtest.run.rules import Rules, markers_in
from rocmtest.run.tests import Policy, Reruns, Test, folder_name
from rocmtest.run.tiers import tier_of


class Catalog:
    def __init__(self, context: Context) -> None:
        self._context, options = context, context.options
        self.rules, self.tier = Rules(context), tier_of(context)
        self.python_tier = PythonTier(self.tier)
        given = context.gpus.most_at_once, options.here, options, self.tier
        inputs = Inputs(
            context.tree, context.settings, context.machine, *given, self.rules.entry_for_the_whole
        )
        self.kinds, self.known_cases = Kinds(inputs), KnownCases(self.rules, inputs)
        self._suffixes = tuple(each.suffix for each in self.tier.categories) if self.tier else ()
        self._like = functools.cache(self._new_like)

    def native(self, spec: TestSpec, parent: str, anchor: Path) -> Test:
        """Makes a test that has no rules applied yet. `parent` is the id of its anchor or group."""
        like, name = self._like(spec.markers, spec.needs, spec.timeout), spec.name
        given = like.needs, like.policy, like.markers, spec.relations, folder_name(name)
        return Test(f"{parent}::{name}", anchor, spec, *given)

    @property
    def has_variables(self) -> bool:
        """Says whether the tier or the config file sets variables that an import may need."""
        return bool(self.python_tier.env or self.rules.with_env)

    def env_for_all_in(self, module: str) -> tuple[tuple[str, str], ...]:
        """Returns the variables that all tests in this module get. An empty id means all tests."""
        return tuple(dict([*self.python_tier.env, *self.rules.env_for_all_in(module)]).items())

    def with_policy(self, test: Test) -> Test:
        test = test if test.spec else self.python_tier.with_policy(test)
        if self._context.options.gpus and not test.needs.gpus and self.may_hide_gpu_use(test):
            test = replace(test, needs=test.needs._replace(gpus=self._context.options.gpus))
        if not (self._suffixes and test.id.endswith(self._suffixes)):
            return self.rules.apply(test)
        # An entry for a case fits it in each of its categories, even if its pattern ends with $.
        case = self.rules.apply(replace(test, id=test.id.rpartition("[")[0]))
        return self.rules.apply(replace(case, id=test.id), copy_of=case)

    def may_hide_gpu_use(self, test: Test) -> bool:
        return not test.spec or self.kinds[test.spec.kind].HIDES_GPU_USE

    def device_sets(self, test: Test) -> list[tuple[str, ...]]:
        """Returns the sets of GPUs on which --each-gpu runs a test: each GPU, or each pair."""
        support, wanted = self._context.gpus, test.needs.gpus
        is_copied = wanted in (1, 2) and wanted <= support.most_at_once and not test.needs.devices
        if not (self._context.options.each_gpu and is_copied):
            return []
        return list(itertools.combinations(support.labels, wanted))

    def copy_for(self, test: Test, devices: tuple[str, ...]) -> Test:
        needs = test.needs._replace(devices=devices)
        # The test's copies must take turns in that folder.
        if test.spec and self.kinds[test.spec.kind].HAS_OWN_FOLDER:
            needs = needs._replace(locks=(*needs.locks, test.id))
        folder = folder_name(pinned_id(test.folder, devices))
        copy = replace(test, id=pinned_id(test.id, devices), needs=needs, folder=folder)
        return self.rules.apply(copy, copy_of=test)

    def _new_like(self, markers: tuple[str, ...], needs: Needs, timeout: float | None) -> Test:
        """Makes a template with these settings, which many native tests have in common."""
        policy = Policy(timeout=timeout, reruns=Reruns(self._context.options.reruns))
        return Test("a test", Path(), None, needs, policy).with_markers(markers_in(markers))
