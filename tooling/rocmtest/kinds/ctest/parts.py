"""Puts together the lists that ctest gave of the parts of a large tree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rocmtest.kinds.ctest.declarations import Declaration, place_of
from rocmtest.kinds.ctest.entry import Entry


def with_own_names(listed: Iterable[Entry], part: Sequence[Declaration]) -> Iterator[Entry]:
    """Restores the tests' names, and drops the fixture dependencies that ctest saw in this part."""
    for entry in listed:
        properties = dict(entry.properties)
        if own := [name for name in properties.pop("DEPENDS", ()) if place_of(name) is None]:
            properties["DEPENDS"] = own
        yield replace(entry, name=part[place_of(entry.name) or 0].name, properties=properties)


def with_waits_for_fixtures(entries: Sequence[Entry]) -> list[Entry]:
    """Adds the fixtures' DEPENDS as ctest does.

    A test waits for the setups of its fixtures, and a cleanup waits for its fixture's users and
    setups.
    """
    setups, enabled_setups, users = (defaultdict[str, list[str]](list) for _ in range(3))
    for entry in entries:
        for fixture in entry.words("FIXTURES_SETUP"):
            setups[fixture].append(entry.name)
        if not entry.properties.get("DISABLED"):
            for names, role in ((enabled_setups, "SETUP"), (users, "REQUIRED")):
                for fixture in entry.words(f"FIXTURES_{role}"):
                    names[fixture].append(entry.name)

    def completed(entry: Entry) -> Entry:
        required = () if entry.properties.get("DISABLED") else entry.words("FIXTURES_REQUIRED")
        waits = [name for fixture in required for name in setups[fixture]]
        for fixture in entry.words("FIXTURES_CLEANUP"):
            waits += (*users[fixture], *enabled_setups[fixture])
        if not waits:
            return entry
        own = dict.fromkeys(entry.words("DEPENDS"))
        depends = [*entry.words("DEPENDS"), *(n for n in dict.fromkeys(waits) if n not in own)]
        return replace(entry, properties={**entry.properties, "DEPENDS": depends})

    return list(map(completed, entries))
