"""Where and until when an entry of the config file applies."""

import datetime
import functools
import operator
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from rocmtest.config.fields import Field

KEYS = ("arch", "os", "rocm", "emulator", "packages", "until")
Version = tuple[int, ...]
_ARCH = re.compile(r"(gfx\d[0-9a-f]*x?)(?:-(?:all|[a-z]*gpu))?|(sm_\d+x?|host)")
_BOUND = re.compile(r"(>=|<=|==|!=|<|>|=|) *(\d{1,9}(?:\.\d{1,9}){0,3})(?:\.[*x])?")
_COMPARISONS: dict[str, Callable[[Version, Version], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "<": operator.lt,
    ">": operator.gt,
    "": operator.eq,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
}
_SYSTEMS = ("linux", "windows")


def arch_fits(pattern: str, arch: str) -> bool:
    """Says whether the pattern fits. A final X stands for the rest of the name, as in gfx11X."""
    pattern, arch = pattern.lower(), arch.lower()
    return arch.startswith(pattern[:-1]) if pattern.endswith("x") else arch == pattern


class Place(NamedTuple):
    """The machine of a run."""

    #: The architectures of the GPUs that tests are given, or "host" if there are none.
    archs: Collection[str]
    os: str
    rocm: Version | None
    #: The emulator's version, which is empty if it is not known. It is None if the GPUs are not
    #: emulated.
    emulator: Version | None = None


@dataclass(frozen=True)
class Conditions:
    """The conditions of an entry. An empty condition holds everywhere."""

    archs: tuple[str, ...] = ()
    systems: tuple[str, ...] = ()
    #: Each is a comparison's sign and a version.
    rocm: tuple[tuple[str, Version], ...] = ()
    #: The last day on which it applies.
    until: datetime.date | None = None
    #: Bounds like those of `rocm`, on the emulator's version.
    emulator: tuple[tuple[str, Version], ...] = ()
    #: Each is the name of a Python package, with bounds on its version.
    packages: tuple[tuple[str, tuple[tuple[str, Version], ...]], ...] = ()

    def fit_but_for_rocm(self, place: Place) -> bool:
        on_arch = any(arch_fits(each, arch) for each in self.archs for arch in place.archs)
        on_system = place.os in self.systems or not self.systems
        fits = (on_arch or not self.archs) and on_system and self._fit_emulator(place.emulator)
        versions = ((installed_version(name), bounds) for name, bounds in self.packages)
        return fits and all(version and _within(version, bounds) for version, bounds in versions)

    def fit_rocm(self, version: Version) -> bool:
        return _within(version, self.rocm)

    @property
    def has_expired(self) -> bool:
        return bool(self.until and self.until < datetime.date.today())

    def _fit_emulator(self, version: Version | None) -> bool:
        if version is None:
            return not self.emulator
        # An emulator of unknown version may have any defect, and some defects hang a test for
        # hours.
        return not version or _within(version, self.emulator)


@functools.cache
def installed_version(package: str) -> Version | None:
    """Returns a package's version.

    Only numbers count, so the nightly 2.10.0a0+rocm7.1 is 2.10.0.
    """
    from importlib import metadata

    try:
        numbers = re.search(r"\d+(?:\.\d+)*", metadata.version(package).rpartition("!")[2])
    except metadata.PackageNotFoundError:
        return None
    return tuple(map(int, numbers[0].split("."))) if numbers else None


def _within(version: Version, bounds: Collection[tuple[str, Version]]) -> bool:
    """Says whether the version meets all bounds. A bound of 6.4 stands for every 6.4.x."""
    padded = (*version, 0, 0, 0, 0)
    return all(_COMPARISONS[sign](padded[: len(bound)], bound) for sign, bound in bounds)


def read_conditions(entry: Field) -> Conditions:
    archs, systems = (entry[key].required() if entry[key] else () for key in ("arch", "os"))
    return Conditions(
        tuple(map(_arch, archs)),
        tuple(each.choice(_SYSTEMS) for each in systems),
        _range(entry["rocm"]),
        _day(entry["until"]),
        _range(entry["emulator"]),
        _packages(entry["packages"]),
    )


def _arch(given: Field) -> str:
    if not (found := _ARCH.fullmatch(given.text().strip().lower())):
        given.refuse(
            f"is {given.text()[:80]!r}; give gfx942, gfx11X, sm_90 or host, or a list of such"
        )
    return found[1] or found[2]


def _range(given: Field) -> tuple[tuple[str, Version], ...]:
    # Without quotes, 6.10 would be 6.1.
    if not given.typed(str, described='in quotes, as "6.4" or ">=6.4, <7.1"'):
        return ()
    bounds = [_BOUND.fullmatch(part.strip()) for part in given.text().split(",")]
    read = [(each[1], tuple(map(int, each[2].split(".")))) for each in bounds if each]
    if len(read) < len(bounds) or sum(sign in ("", "=", "==") for sign, _ in read) > 1:
        given.refuse(f'is {given.text()[:80]!r}; give one version or a range, as ">=6.4, <7.1"')
    return tuple(read)


def _packages(table: Field) -> tuple[tuple[str, tuple[tuple[str, Version], ...]], ...]:
    table.typed(dict, described='a table, as { torch = ">=2.9, <2.11" }')
    for name in table.names():
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name):
            table.refuse(f"has {name[:80]!r}, which is not the name of a package")
    return tuple((name, _range(table[name])) for name in table.names())


def _day(given: Field) -> datetime.date | None:
    if not given or type(given.value) is datetime.date:
        return given.value or None
    try:
        return datetime.datetime.strptime(given.text().strip(), "%Y-%m-%d").date()
    except ValueError:
        given.refuse(f"is {given.text()[:80]!r}; give a day, as 2027-01-31")
