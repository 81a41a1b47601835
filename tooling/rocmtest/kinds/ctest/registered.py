"""Applies CTest's properties to a HIT, GoogleTest or Catch2 test that rocmtest registered.

A project may call `set_tests_properties` on such a test. Its own kind still runs it, so only the
properties that decide when it runs can be obeyed.
"""

from dataclasses import replace

from rocmtest.kinds.base import Group
from rocmtest.kinds.ctest.entry import SCHEDULING, WITHOUT_EFFECT, Entry
from rocmtest.model import Outcome, TestSpec, Verdict

DISABLED = Verdict(Outcome.SKIPPED, "DISABLED in CTest")
#: What CMake and we ourselves set on the tests that we register.
_SET_BY_US = {"SKIP_RETURN_CODE", "WORKING_DIRECTORY"}


def with_properties_of(entry: Entry, found: TestSpec | Group) -> TestSpec | Group:
    if isinstance(found, Group):
        return Group(found.name, lambda: _all_scheduled_as(entry, found))
    return _scheduled_as(entry, found)


def _scheduled_as(entry: Entry, spec: TestSpec) -> TestSpec:
    applied = SCHEDULING | WITHOUT_EFFECT | _SET_BY_US
    return replace(
        spec,
        needs=entry.needs(spec.needs.gpus),
        labels=(*spec.labels, *entry.words("LABELS")),
        relations=entry.relations,
        verdict=DISABLED if entry.properties.get("DISABLED") else spec.verdict,
        unsupported=tuple(
            f"{name} on a test that rocmtest registered"
            for name in entry.properties
            if name not in applied and name[:1] != "_"
        ),
    )


def _all_scheduled_as(entry: Entry, group: Group) -> list[TestSpec]:
    return [_scheduled_as(entry, each) for each in group.tests() if isinstance(each, TestSpec)]
