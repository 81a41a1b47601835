"""Lets the one-case tests of `gtest_discover_tests` and `catch_discover_tests` share a process."""

import os
import re
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import replace

from rocmtest.kinds.base import Inputs
from rocmtest.kinds.catch2.versions import major_in
from rocmtest.kinds.ctest.cases import has_own_way_to_run, only_case_of
from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.expressions import FAIL, PASS, SKIP, unmatchable
from rocmtest.kinds.ctest.frameworks import is_googletest
from rocmtest.kinds.ctest.running import Launch
from rocmtest.model import TestSpec

#: With one of these, a test needs a process of its own for its verdict.
_NEED_AN_OWN_PROCESS = (PASS, "WILL_FAIL", "REQUIRED_FILES", "FIXTURES_CLEANUP")
#: The tests of one process must agree on these properties, as well as on those that the run
#: compares.
_ALIKE = ("ENVIRONMENT", "ENVIRONMENT_MODIFICATION", "RESOURCE_GROUPS", FAIL, SKIP)
#: A batch is limited, since its filter names every case, and GoogleTest copies the filter for each
#: case of the program.
_MOST_TESTS = 2000
#: This matches a name as `catch_discover_tests` escapes it, unless Catch2 would read it as a
#: pattern or a flag.
_CATCH2_NAME = re.compile(r'(?![-~/]|exclude:)(?:[^\\,\[\]"*]|\\[\\,\[\];])+')
_CATCH2_OWN_WAY = re.compile(
    r"~?\[|-[a-z]*[rocfglth?#]|--(reporter|out|section|input-file|list|shard|help|filenames)"
)


class Discovered:
    def __init__(self, inputs: Inputs, remark: Callable[[str], None]) -> None:
        self._inputs, self._remark = inputs, remark
        self._uses: Counter[Hashable] = Counter()
        self._programs: dict[Hashable, Hashable] = {}

    def with_batch_key(self, spec: TestSpec) -> TestSpec:
        launch: Launch = spec.payload
        entry, properties = launch.entry, launch.entry.properties
        if len(entry.command) < 2 or spec.verdict or not (found := _framework_and_arguments(entry)):
            return spec
        if why := self._why_alone(launch, *found):
            options, name = self._inputs.options, os.path.basename(entry.command[0])
            if (options.gtest_batch if found[0] == "gtest" else options.batch) not in (None, 1):
                self._remark(f"Some tests of {name} are not batched: {why}")
            return spec
        alike = repr([properties.get(name) for name in _ALIKE])
        like = entry.tree, entry.cwd, entry.command[0], found, alike
        key, self._uses[like] = (like, self._uses[like] // _MOST_TESTS), self._uses[like] + 1
        if key not in self._programs:
            from rocmtest.kinds.ctest.together import CatchDiscovered, GTestDiscovered

            kind = CatchDiscovered if found[0] == "catch2" else GTestDiscovered
            self._programs[key] = kind(launch, found[1], self._inputs)
        return replace(spec, batch_key=self._programs[key])

    def _why_alone(self, launch: Launch, framework: str, args: tuple[str, ...]) -> str:
        entry = launch.entry
        if self._inputs.options.ctest_verdicts:
            return "--ctest-verdicts runs every test as CTest does"
        if launch.has_followers:
            return "other tests depend on them"
        if name := next(filter(entry.properties.get, _NEED_AN_OWN_PROCESS), None):
            return f"they have {name}"
        if entry.properties.get("SKIP_RETURN_CODE") == 0 or unmatchable(entry.words(FAIL)):
            return "their properties do not let them pass"
        if not (framework == "catch2" or is_googletest(os.path.join(entry.cwd, entry.command[0]))):
            return "it is a launcher or a script"
        is_own = framework == "catch2" and any(map(_CATCH2_OWN_WAY.match, args))
        if is_own or has_own_way_to_run(entry):
            return "they write reports of their own, repeat, or choose among cases"
        return ""


def _framework_and_arguments(entry: Entry) -> tuple[str, tuple[str, ...]] | None:
    """Returns a one-case test's framework, and its arguments other than the case's name."""
    program, first, *others = entry.command
    if only_case_of(entry):
        return "gtest", tuple(word for word in entry.command[1:] if "gtest_filter=" not in word)
    if not (_CATCH2_NAME.fullmatch(first) and first.isprintable()):
        return None
    # A test that was added by hand may have a number there, or the name of a file.
    if re.sub(r"\\(.)", r"\1", first) not in entry.name:
        return None
    return ("catch2", tuple(others)) if major_in(os.path.join(entry.cwd, program)) else None
