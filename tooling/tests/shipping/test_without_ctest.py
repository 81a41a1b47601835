"""A shipped suite selects by CTest's flags as ctest does."""

import random
import re
from pathlib import Path

from cmake import CMAKE_BIN_DIR
from ctest.trees import test, tree_of
from rocmtest.cli._ctest.flags import read
from rocmtest.cli._ctest.selection import request_of
from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.without_ctest import listing
from support import run

VALUES = {
    **dict.fromkeys(["-R", "-E"], ("a", "^b", "[1-4]$", "a|c", "")),
    **dict.fromkeys(["-L", "-LE"], ("x", "^y", "z|x")),
    **dict.fromkeys(["-FA", "-FS", "-FC"], ("f", "g|h", ".*")),
    "-I": ("2,5", "3,,2", ",4", ",,3", "0,0,0,2,7", "5,2", "1,99,2.5,4"),
    "-U": ("ON",),
}


def test_random_flags_on_random_trees(tmp_path):
    chance = random.Random(31)
    for round_ in range(6):
        entries = []
        for number in range(12):
            fixtures = chance.sample("fgh", 3)
            given = {"LABELS": chance.sample("xyz", 2), "DISABLED": ["ON"]}
            for role in ("SETUP", "REQUIRED", "CLEANUP"):
                given[f"FIXTURES_{role}"] = [fixtures.pop()]
            given = {name: value for name, value in given.items() if chance.random() < 0.3}
            entries.append(Entry(Path(), f"{chance.choice('abc')}{number}", (), given))
        lines = (
            test(e.name, "true", **{name: ";".join(v) for name, v in e.properties.items()})
            for e in entries
        )
        tree = tree_of(tmp_path / str(round_), *lines)
        for _ in range(25):
            flags = chance.choices(list(VALUES), k=chance.randint(1, 4))
            words = [word for flag in flags for word in (flag, chance.choice(VALUES[flag]))]
            theirs = run(Path(CMAKE_BIN_DIR, "ctest"), "-N", *words, cwd=tree).stdout
            names = re.compile(r"Test +#(\d+: .*)").findall
            ours = listing(request_of(read(words, {}), tree, tree), entries)
            assert sorted(names(ours)) == sorted(names(theirs)), words
