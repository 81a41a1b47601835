"""Whatever a source holds, reading it raises only our own errors."""

import random
import re

import pytest

from rocmtest.errors import RocmtestError
from rocmtest.kinds.hit.directives import KEYWORDS
from rocmtest.kinds.hit.generate import Project, generate
from rocmtest.kinds.hit.scan import Root
from rocmtest.kinds.hit.selection import Selection
from rocmtest.workspace.toolchain import Toolchain
from traces.mutations import TEXTS, of_bytes

SOURCE = b"""/* HIT_START
 * BUILD: %t %s b.c HIPCC_OPTIONS -DX=1 LINK_OPTIONS -lm DEPENDS code EXCLUDE_HIP_PLATFORM nvidia
 * BUILD_CMD: code %hc "%S/%s" -o '%T/code' EXCLUDE_HIP_RUNTIME HCC EXCLUDE_HIP_COMPILER hcc
 * BUILD: other %s DEPENDS %t
 * CMAKECMD: touch made
 * TEST: %t -N 1 EXCLUDE_HIP_LIB_TYPE static
 * RUN_NAMED: other name word
 * HIT_END
 */
"""
WORDS = [*TEXTS, *KEYWORDS["BUILD"], *(f"\n * {name}:" for name in KEYWORDS)]
WORDS += ["%t", "%S", "%S/%s", "..", ".", "/", "a/", "code", "other", "all", "'", "\\", "*/"]


def of_words(data, rng):
    words = re.split(rb"( )", data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(0, len(words), 2)
        words[at] = rng.choice([b"", words[at]]) + rng.choice(sorted(WORDS)).encode()
    return b"".join(words)


def is_accepted(folder, seed):
    rng = random.Random(seed)
    root, build = folder / "src", folder / "build"
    root.mkdir(exist_ok=True)
    (root / "a.c").write_bytes(rng.choice([of_bytes, of_words])(SOURCE, rng))
    # `true` stands for cmake, so that no mutated command is carried out.
    project = Project(build, build, "true", Toolchain(folder / "hipcc", folder, folder))
    try:
        generate([Root("t", root)], Selection.of(rng.choice(["host", "amd", "hcc"])), project)
    except RocmtestError:
        return False
    return True


@pytest.mark.parametrize("first", [0, 100])
def test_mutated_sources(tmp_path, first):
    assert {is_accepted(tmp_path, seed) for seed in range(first, first + 100)} == {True, False}


def test_a_long_chain_of_targets(tmp_path):
    lines = (f" * BUILD: p{n + 1} %s DEPENDS p{n} p{max(n - 1, 0)}\n" for n in range(1200))
    (tmp_path / "a.c").write_text(f" * BUILD: p0 %s\n{''.join(lines)} * RUN: p1200\n")
    build = tmp_path / "build"
    project = Project(build, build, "true", Toolchain(tmp_path / "hipcc", tmp_path, tmp_path))
    rules, warnings = generate([Root("t", tmp_path)], Selection.of("host"), project)
    assert "t/p1200.tst" in rules and warnings == []
