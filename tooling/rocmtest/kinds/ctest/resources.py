"""Finds and reads a tree's resource file, and says what each test needs of it."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rocmtest.config.fields import Field, FieldError
from rocmtest.config.limits import read_at_most, read_json
from rocmtest.engine.devices import pool_devices
from rocmtest.files import typed_path
from rocmtest.kinds.base import Inputs
from rocmtest.kinds.ctest.entry import Entry, is_gpu_type
from rocmtest.kinds.ctest.listing import CTestError
from rocmtest.model import Needs, Outcome, Verdict
from rocmtest.model.resources import ResourceFile, Supply

_GENERATED = "GENERATED_RESOURCE_SPEC_FILE"
_LARGEST_MIB, _MOST_SLOTS = 1, (1 << 32) - 1
#: Another shard in the same tree may be writing a generated file just as we read it.
_PAUSES_BEFORE_READING_AGAIN = (0.05, 0.5)


class Resources:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs, named = inputs, inputs.options.resource_spec_file
        self._by_path: dict[Path, ResourceFile] = {}
        self._by_tree: dict[Path, ResourceFile] = {}
        self._named = self._read_once(typed_path(inputs.here, named)) if named else None

    def add_tree(self, root: Path, own_file: str, entries: Sequence[Entry]) -> None:
        """`own_file` is the tree's CTEST_RESOURCE_SPEC_FILE, which the option overrides."""
        file = self._named or (self._read_once(root / own_file) if own_file else None)
        if generators := [entry for entry in entries if entry.properties.get(_GENERATED)]:
            if fault := _fault_of_generators(generators, entries, file):
                raise CTestError(f"{generators[0].name} in {root} has {_GENERATED}, {fault}")
            file = ResourceFile(str(root / generators[0].properties[_GENERATED]))
        if file:
            self._by_tree[root] = file

    def needs(self, entry: Entry) -> Needs:
        file, wants = self._by_tree.get(entry.tree), entry.wants
        if not (file or all(want.is_gpu for want in wants)):
            wants = ()
        gpus = [want for want in wants if want.is_gpu]
        if file and file.supply and self._inputs.device_count:
            gpus = [want for want in gpus if want.type not in file.supply.others]
        # If the machine has no device at all, the test runs as it does under CTest.
        needs = entry.needs(min(len(gpus), max(self._inputs.device_count, 1)))
        return needs._replace(wants=wants, resource_file=file) if wants or file else needs

    def unsupported(self, entry: Entry) -> tuple[str, ...]:
        if entry.tree in self._by_tree or all(want.is_gpu for want in entry.wants):
            return entry.unsupported
        return (
            *entry.unsupported,
            "RESOURCE_GROUPS of other things than GPUs, with no resource file",
        )

    def after_test(self, entry: Entry, verdict: Verdict) -> Verdict:
        """Reads the file that this test has generated, if any. As in CTest, a bad one fails it."""
        if not entry.properties.get(_GENERATED) or verdict.outcome is not Outcome.PASSED:
            return verdict
        file = self._by_tree[entry.tree]
        for pause in (0.0, *(_PAUSES_BEFORE_READING_AGAIN if self._inputs.options.shard else ())):
            time.sleep(pause)
            try:
                file.supply = self._supply_in(Path(file.path))
                return verdict
            except FieldError as error:
                fault = f"its resource file cannot be used: {error}"
        return replace(verdict, outcome=Outcome.FAILED, reason=fault)

    def _read_once(self, path: Path) -> ResourceFile:
        """Reads a file only once, so that trees which name the same file share its resources."""
        if (key := Path(os.path.realpath(path))) not in self._by_path:
            self._by_path[key] = ResourceFile(str(path), self._supply_in(path))
        return self._by_path[key]

    def _supply_in(self, path: Path) -> Supply:
        inputs, labels = self._inputs, list[str]()
        if inputs.device_count:
            labels = [gpu.label for gpu in inputs.machine.gpus_of(inputs.tree.platform)]
            labels = labels or [each.label for each in pool_devices([], inputs.options.gpu_pool)]
        return supply_of(read_resources(path), labels)


def read_resources(path: Path) -> dict[str, dict[str, int]]:
    """Returns the slots of each id, by type. It is as strict as CTest 4."""
    top = read_json(read_at_most(path, _LARGEST_MIB), str(path))
    version = [_whole(top["version"].required()[part].required()) for part in ("major", "minor")]
    if version != [1, 0]:
        top["version"].refuse("must have major 1 and minor 0")
    if not top["local"].typed(list, described="a list") or len(top["local"].value) > 1:
        top["local"].refuse("must be a list with one object, which has the types of resources")
    return {
        kind: dict(sorted(dict(map(_resource, each[kind].typed(list, described="a list"))).items()))
        for each in top["local"]
        for kind in each.names()
        if re.fullmatch("[a-z_][a-z0-9_]*", kind)  # CTest ignores the others, such as a comment.
    }


def _resource(given: Field) -> tuple[str, int]:
    id_ = given["id"].typed(str, described="in quotes").text()
    if not re.fullmatch("[a-z0-9_]+", id_):
        given["id"].refuse(f"is {id_[:80]!r}; it may have lower-case letters, digits and _")
    return id_, _whole(given["slots"]) if given["slots"] else 1


def _whole(given: Field) -> int:
    return given.typed(int, float, described="a whole number").whole(high=_MOST_SLOTS)


def supply_of(resources: Mapping[str, Mapping[str, int]], labels: Sequence[str]) -> Supply:
    """Maps the file's ids to GPUs. `labels` has the visible GPUs, in their order.

    An id is normally a position among the visible GPUs, as a program would read it. The ids are
    taken as the machine's own numbers only if one of them is beyond those positions, and one is the
    label of a visible GPU.
    """
    of_gpus = {
        kind: slots
        for kind, slots in resources.items()
        if labels and is_gpu_type(kind) and all(map(str.isdecimal, slots))
    }
    ids = {id_ for slots in of_gpus.values() for id_ in slots}
    label_of = {str(place): label for place, label in enumerate(labels)}
    if not ids <= label_of.keys() and not ids.isdisjoint(labels):
        label_of = {label: label for label in labels}
    devices = {
        kind: {label_of[id_]: count for id_, count in slots.items() if id_ in label_of}
        for kind, slots in of_gpus.items()
    }
    return Supply(devices, {kind: each for kind, each in resources.items() if kind not in devices})


def _fault_of_generators(
    generators: Sequence[Entry], entries: Sequence[Entry], other: ResourceFile | None
) -> str:
    """Returns what is wrong with the tests that generate a resource file, by CTest's rules."""
    if other:
        return f"so no other resource file can be used, and {other.path} is named too"
    if generators[1:]:
        return f"as does {generators[1].name}, and only one test may"
    if len(fixtures := generators[0].words("FIXTURES_SETUP")) != 1:
        return "so it must have exactly one FIXTURES_SETUP"
    for entry in entries:
        if entry.wants and fixtures[0] not in entry.words("FIXTURES_REQUIRED"):
            return f"so {entry.name}, which has RESOURCE_GROUPS, must require {fixtures[0]}"
    return ""
