"""Decides which tests a tier has, either by their CTest labels or by a file of categories."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rocmtest.config.categories import Category, read_categories
from rocmtest.config.conditions import arch_fits
from rocmtest.errors import SchedulingError

_ON_GPU = "ex_gpu"
_EXCLUSIONS = ("_exclude", "_therock_ci_exclude")
#: When categories choose among CTest tests, each of these tiers includes the ones before it.
_NESTED = ("quick", "standard", "comprehensive", "full")
#: The shortest family is one such as gfx11X.
_SHORTEST_FAMILY = len("gfx11")
#: For each pattern that one kind of test reads, this gives its category, the pattern, and whether
#: it selects any test.
PatternCheck = Callable[[], Iterable[tuple[str, str, bool]]]


def architecture_in(labels: Iterable[str]) -> str:
    """Returns the architecture for which a test with these labels is registered, if any."""
    prefix = f"{_ON_GPU}_"
    return next((each.removeprefix(prefix) for each in labels if each.startswith(prefix)), "")


class Labels(NamedTuple):
    """A test is in a tier if it has all the wanted labels, and no unwanted one."""

    wanted: tuple[str, ...]
    unwanted: frozenset[str]

    def fit(self, labels: Collection[str]) -> bool:
        return all(each in labels for each in self.wanted) and self.unwanted.isdisjoint(labels)


@dataclass(frozen=True)
class Tier:
    #: The label of its tests, or empty for all the tests.
    name: str
    #: An architecture or a family, or empty.
    arch: str = ""
    file: Path | None = None
    #: All the categories in that file.
    known: Sequence[Category] = ()
    #: Each kind that has tests adds its check, since a pattern may be meant for another kind.
    checks: list[PatternCheck] = field(default_factory=list, compare=False)

    @classmethod
    def from_file(cls, name: str | None, path: Path, arch: str, system: str) -> "Tier":
        known = read_categories(path, arch, system)
        tier = cls(name or "", arch, path, known)
        if not tier.categories_for_ctest:
            raise tier.unknown()
        return tier

    def unknown(self) -> SchedulingError:
        names = dict.fromkeys(word for each in self.known for word in (each.name, *each.labels))
        fault = f"there is no tier {self.name!r} in {self.file}"
        return SchedulingError(
            f"{fault if self.name else '--categories needs --tier'}; "
            f"the tiers are: {', '.join(names)}"
        )

    @property
    def categories(self) -> list[Category]:
        return [each for each in self.known if self.name in (each.name, *each.labels)]

    @property
    def categories_for_ctest(self) -> list[Category]:
        """Returns the categories that choose the tier's CTest tests, including inherited ones."""
        own = self.categories
        return [each for each in self.known if each in own or self.inherits(each)]

    def inherits(self, category: Category) -> bool:
        return self.name in _NESTED and category.name in _NESTED[: _NESTED.index(self.name)]

    @property
    def _excluding_labels(self) -> set[str]:
        return {f"{self.name}{ending}" for ending in _EXCLUSIONS}

    def is_excluded_by(self, label: str) -> bool:
        """Says whether a label from `general_exclude` is meant for this tier or this GPU."""
        if arch := architecture_in([label]):
            return bool(self.arch) and arch_fits(arch, self.arch)
        return label in self._excluding_labels

    def labels_among(self, present: Collection[str]) -> Labels:
        """Returns the labels that select the tier. `present` has every label that any test has."""
        wanted = (self.name,) if self.name else ()
        if self.file:
            return Labels(wanted, frozenset())
        unwanted = self._excluding_labels
        lengths = range(len(self.arch) - 1, _SHORTEST_FAMILY - 1, -1)
        for arch in (self.arch, *(f"{self.arch[:length]}X" for length in lengths)):
            if (label := f"{_ON_GPU}_{arch}") in present:
                return Labels((*wanted, label), frozenset(unwanted))
        return Labels(wanted, frozenset(unwanted | {e for e in present if e.startswith(_ON_GPU)}))


def tiers_among(labels: Iterable[str]) -> list[str]:
    return sorted(e for e in labels if not (e.startswith(_ON_GPU) or e.endswith(_EXCLUSIONS)))


def family_in(families: Sequence[str]) -> str:
    """Returns the chip of the first family, such as gfx94X for gfx94X-dcgpu."""
    return found[0] if (found := re.search(r"gfx[0-9a-zA-Z]+", " ".join(families))) else ""
