"""One test as `ctest --show-only=json-v1` describes it, and what its properties ask of a run."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rocmtest.model import Needs, Relations
from rocmtest.model.resources import Want

#: This is more slots than any run has, so that the test fills them all.
_ALL_SLOTS = 1 << 30
#: Resources are whatever a project calls them. These are the names that projects give to GPUs.
_GPU_TYPE = re.compile(r"gpu|^gfx|^sm_|cuda|hip|rocm|amd|nvidia|device|accelerator")
#: These say when a test runs, and so can apply to a test of any kind.
SCHEDULING = {
    *("DEPENDS", "FIXTURES_SETUP", "FIXTURES_REQUIRED", "FIXTURES_CLEANUP"),
    *("RESOURCE_LOCK", "RUN_SERIAL", "PROCESSORS", "LABELS", "DISABLED"),
}
_RUNNING = {
    *("WORKING_DIRECTORY", "ENVIRONMENT", "ENVIRONMENT_MODIFICATION", "TIMEOUT", "REQUIRED_FILES"),
    *("PASS_REGULAR_EXPRESSION", "FAIL_REGULAR_EXPRESSION", "SKIP_REGULAR_EXPRESSION"),
    *("SKIP_RETURN_CODE", "WILL_FAIL", "RESOURCE_GROUPS", "GENERATED_RESOURCE_SPEC_FILE"),
}
#: These properties are for CDash or IDEs. COST hints at the order, for which we use durations.
WITHOUT_EFFECT = {"ATTACHED_FILES", "ATTACHED_FILES_ON_FAIL", "MEASUREMENT", "COST"}
WITHOUT_EFFECT |= {"DEF_SOURCE_LINE"}
_KNOWN = SCHEDULING | _RUNNING | WITHOUT_EFFECT


@dataclass(frozen=True)
class Entry:
    tree: Path
    name: str
    #: The command is empty if ctest did not find the program.
    command: Sequence[str]
    properties: Mapping[str, Any]
    #: The file and line of its add_test, where the tree knows them.
    declared_at: str = ""

    def words(self, name: str) -> Sequence[str]:
        words: Sequence[str] = self.properties.get(name, ())
        return words

    @property
    def cwd(self) -> str:
        return os.path.join(self.tree, self.properties.get("WORKING_DIRECTORY", self.tree))

    @property
    def relations(self) -> Relations:
        """Returns the test's relations. Each name has the tree in it, so that trees stay apart."""

        def names(name: str) -> tuple[str, ...]:
            return tuple(f"{self.tree}:{word}" for word in self.words(name) if word)

        own = f"{self.tree}:{self.name}"
        if self.properties.get("DISABLED"):
            return Relations(own, names("DEPENDS"))
        fixtures = (names(f"FIXTURES_{role}") for role in ("SETUP", "REQUIRED", "CLEANUP"))
        return Relations(own, names("DEPENDS"), *fixtures)

    def needs(self, gpus: int) -> Needs:
        slots = (
            _ALL_SLOTS if self.properties.get("RUN_SERIAL") else self.properties.get("PROCESSORS")
        )
        return Needs(gpus, slots=max(slots or 1, 1), locks=tuple(self.words("RESOURCE_LOCK")))

    @property
    def wants(self) -> tuple[Want, ...]:
        return tuple(
            Want(number, each[".type"], max(each["slots"], 0), is_gpu_type(each[".type"]))
            for number, group in enumerate(self.properties.get("RESOURCE_GROUPS", ()))
            for each in group["requirements"]
        )

    @property
    def gpu_types(self) -> list[str]:
        """Returns the resource type of each GPU that the test asks for."""
        return [want.type for want in self.wants if want.is_gpu]

    @property
    def unsupported(self) -> tuple[str, ...]:
        return tuple(name for name in self.properties if name not in _KNOWN and name[:1] != "_")


def is_gpu_type(name: str) -> bool:
    return bool(_GPU_TYPE.search(name))
