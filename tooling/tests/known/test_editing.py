"""`rocmtest known` with runs of machines that we lack, and with files as people keep them."""

import itertools
import json
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

import pytest

from rocmtest.config.rules import read_rules
from rocmtest.model import Attempt, Outcome, Result, Run
from rocmtest.model.merging import merge
from rocmtest.model.scope import ORDINARY_FAILURE, UNEXPECTED_PASS, Scope
from rocmtest.reports.run_file import read_run, write_run

CONFIG = Path("rocmtest.toml")
_STATES = {
    "fails": (Outcome.FAILED, ORDINARY_FAILURE),
    "xpasses": (Outcome.FAILED, UNEXPECTED_PASS),
    "xfails": (Outcome.XFAILED, ""),
    "passes": (Outcome.PASSED, ""),
    "skips": (Outcome.SKIPPED, ""),
    "errs": (Outcome.ERROR, ""),
}
_ONCE = (Attempt(0, 1, "h", "w"),)
_numbers = itertools.count()


def stored(arch="gfx942", *, os="linux", rocm=None, emulator=None, whole=True, more=None, **tests):
    results = tuple(
        Result(f"test_ctest.py::{name}", outcome, attempts=_ONCE, ending=ending)
        for name, state in tests.items()
        for outcome, ending in [_STATES[state]]
    )
    number, scope = next(_numbers), Scope(tuple(arch.split()), os, rocm, emulator, whole)
    path = Path(f"run{number}/results.json")
    write_run(path, replace(Run(number, 1, {}, results, 1, scope=scope), **more or {}))
    return path


def write(text):
    CONFIG.write_text(textwrap.dedent(text))


ID = 'ids = "test_ctest.py::a"'
ON_BOTH_SYSTEMS = f'{ID}\nos = ["linux", "windows"]'


@pytest.mark.parametrize(
    ("entry", "runs", "is_removed"),
    [
        (ID, [{"a": "xpasses"}], True),
        (ID, [{"a": "xpasses", "whole": False}], True),
        (ID, [{"a": "xpasses"}, {"a": "xfails"}], False),
        (ID, [{"a": "xpasses"}, {"a": "xfails", "arch": "gfx90a"}], False),
        (ID, [{"a": "xpasses", "emulator": (0, 2)}], False),
        (ID, [{"a": "skips"}], False),
        (ID, [{"a": "errs"}], False),
        (ID, [{"b": "passes"}], True),
        (ID, [{"b": "passes", "whole": False}], False),
        (ID, [{"b": "passes", "more": {"selected": ("test_ctest.py::a",)}}], False),
        (ID, [{"b": "passes", "more": {"not_started": ("test_ctest.py::a",)}}], False),
        (ID, [{"b": "passes", "more": {"exit_status": 2}}], False),
        (ID, [{"a::Suite.Case": "passes"}], False),
        (ID, [{"a@gpu0": "xpasses", "a@gpu1": "xfails"}], False),
        (ID, [{"a@gpu0": "xpasses", "a@gpu1": "xpasses"}], True),
        ('ids = "test_ctest.py::a@gpu1"', [{"a": "passes"}], False),
        ('ids = "test_ctest.py::a::Suite.Case"', [{"a": "passes"}], False),
        ('ids = "test_ctest.py::a::Suite.Case"', [{"a::cases": "errs"}], False),
        ('ids = "test_gtest.py::lib::A.B"', [{"b": "passes"}], False),
        (f'{ID}\narch = "gfx90a"', [{"a": "passes"}], False),
        (f'{ID}\narch = "gfx942"', [{"a": "xpasses", "arch": "gfx90a gfx942"}], False),
        (f'{ID}\narch = "gfx94X"', [{"a": "xpasses"}], False),
        (ON_BOTH_SYSTEMS, [{"a": "xpasses"}], False),
        (ON_BOTH_SYSTEMS, [{"a": "xpasses"}, {"os": "windows", "b": "skips"}], True),
        (f'{ID}\nrocm = "7.1"', [{"a": "xpasses", "rocm": (7, 1, 1)}], True),
        (f'{ID}\nrocm = "7.0"', [{"a": "passes", "rocm": (7, 1, 1)}], False),
        (f'{ID}\nrocm = ">=6"', [{"a": "xpasses", "rocm": (7, 1, 1)}], False),
        ('match = "a*"', [{"a1": "xpasses", "a2": "xpasses"}], True),
        ('match = "a*"', [{"a1": "xpasses", "a2": "xfails"}], False),
        ('match = "a*"', [{"a1": "xpasses", "a2": "skips"}], False),
        ('match = "a*"', [{"a1": "xpasses", "whole": False}], False),
        ('match = "test_ctest.py::a$"', [{"a": "xpasses", "whole": False}], True),
        ('match = "gone"', [{"b": "passes"}], False),
        ('match = "gone"', [{"b::Suite.Case": "passes"}], True),
        ('match = "gone"', [{"b::Suite.Case": "passes", "whole": False}], False),
        ('match = "test_ctest.py::gone"', [{"b": "passes"}], True),
    ],
)
def test_an_entry_goes_only_where_the_runs_can_tell(known, entry, runs, is_removed):
    write(text := f'[[tests]]\nxfail = "r"\n{entry}\n')
    known("prune", *(stored(**run) for run in runs))
    assert CONFIG.read_text() == ("" if is_removed else text)


def test_a_pattern_may_be_for_a_python_test_that_the_run_did_not_look_at(known):
    write(text := '[[tests]]\nxfail = "r"\nmatch = "test_sum"\n')
    Path("test_other.py").touch()
    known("prune", stored(**{"b::Suite.Case": "passes"}))
    assert CONFIG.read_text() == text


def test_a_quarantine_ends_after_ten_passes(known):
    write(f'[[tests]]\nquarantine = "r"\n{ID}\n')
    runs = [stored(a="passes") for _ in range(10)]
    assert "9 of the 10" in known("prune", *runs[1:], runs[1]) and read_rules(CONFIG)
    known("prune", *runs)
    assert not read_rules(CONFIG)


KEPT_BY_HAND = """\
    # Our rules.
    wrapper = "nice"

    [[tests]]  # The first.
    match = [
      # Rounding.
      "::a$",
      '::b$',  # bug 7
      # Layout.
      "::c$",
    ]
    xfail   = "wrong"

    [[tests]]
    match = "::d$"
    xfail = "mended"

    # Needs two.
    [[tests]]
    match = "::e$"
    gpus = 2
    xfail = "mended too"
    ending = "crash"
    [tests.env]
    A = "1"

    [[tests]]
    match = "test_ctest.py::f$"
    arch = ["gfx90a", "gfx942"]  # both
    skip = "hangs"

    [[tests]]
    match = "::g$"
    timeout = 5
    """


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_comments_order_and_other_settings_stay(known, start, line_end):
    def saved(text):
        return (start + text.replace("\n", line_end)).encode()

    text = textwrap.dedent(KEPT_BY_HAND)
    CONFIG.write_bytes(saved(text))
    run = stored(a="xpasses", b="xfails", c="xpasses", d="xpasses", e="xpasses", new="fails")
    assert '-  "::a$",' in known("prune", run, "--dry-run")
    assert CONFIG.read_bytes() == saved(text)
    known("prune", run)
    for gone in (
        *('  "::a$",\n', '  "::c$",\n', '[[tests]]\nmatch = "::d$"\nxfail = "mended"\n\n'),
        *('xfail = "mended too"\nending = "crash"\n', ', "gfx942"'),
    ):
        text = text.replace(gone, "")
    assert CONFIG.read_bytes() == saved(text)
    known("add", stored(new="fails"), "--reason", 'a "b"\nc', "--until", "2999-01-02")
    assert CONFIG.read_bytes().startswith(saved(text))
    added = read_rules(CONFIG)[-1]
    assert (added.ids, added.excuse.reason) == (("test_ctest.py::new",), 'a "b" c')
    assert str(added.conditions.until) == "2999-01-02"


@pytest.mark.parametrize(
    "text",
    ['tests = [{match = "::a$", xfail = "r"}]', '[[tests]]\nmatch = "::a$"\nxfail = "r" # end'],
)
def test_other_layouts(known, text):
    write(text)
    known("add", stored(b="fails"), "--reason", "r")
    assert len(read_rules(CONFIG)) == 2
    known("prune", stored(a="xpasses", b="xfails"))
    assert [rule.ids for rule in read_rules(CONFIG)] == [("test_ctest.py::b",)]


def test_a_long_list_keeps_its_form(known):
    names = [f"t{number}" for number in range(1200)]
    known("add", stored(**dict.fromkeys(names[::2], "fails")), "--reason", "r")
    expected = CONFIG.read_text()
    CONFIG.unlink()
    known("add", stored(**dict.fromkeys(names, "fails")), "--reason", "r")
    known("prune", stored(**dict.fromkeys(names[::2], "xfails")))
    assert CONFIG.read_text() == expected


def test_each_machine_gets_its_own_entry(known):
    runs = [stored(a="fails", b="fails"), stored(a="fails", b="passes")]
    known("add", *runs, stored("gfx950", emulator=(0, 2), c="fails"), "--reason", "r")
    assert [
        (r.ids[0][-1], r.excuse.kind, r.conditions.archs, r.conditions.emulator)
        for r in read_rules(CONFIG)
    ] == [
        ("a", "xfail", ("gfx942",), ()),
        ("b", "quarantine", ("gfx942",), ()),
        ("c", "xfail", ("gfx950",), (("", (0, 2)),)),
    ]


def test_a_merge_counts_only_if_its_runs_are_of_one_machine(known):
    for other, expect in (("gfx90a", 2), ("gfx942", 0)):
        runs = [read_run(stored(a="fails")), read_run(stored(other, b="fails"))]
        write_run(Path("merged/results.json"), merge(runs))
        known("add", "merged", "--reason", "r", expect=expect)
        assert CONFIG.exists() == (expect == 0)


def test_a_merge_with_a_rerun_is_of_one_machine_and_whole(known):
    write('[[tests]]\nxfail = "r"\nids = "test_ctest.py::gone"\n')
    first = read_run(stored(a="fails"))
    again = read_run(stored(a="fails", whole=False, more={"rerun_of": (first.started,)}))
    write_run(Path("merged/results.json"), merge([first, again]))
    known("prune", "merged")
    assert not read_rules(CONFIG)


def of_release_0_2(gpus, *results):
    """Each result is a name, a message, and the fields that say how its program ended."""
    sample = json.loads((Path(__file__).parents[1] / "stored/version-3/results.json").read_text())
    failed = sample["results"][0] | {"outcome": "failed"}
    sample["results"] = [
        failed | {"id": f"test_ctest.py::{name}", "message": message, **more}
        for name, message, more in results
    ]
    sample["system"] |= {"GPUs": gpus, "Built for": "amd gfx942"}
    Path("old.json").write_text(json.dumps(sample))
    return "old.json"


def test_the_failures_of_an_earlier_release_are_recorded_and_pruned(known):
    write('[[tests]]\nxfail = "r"\nids = ["test_ctest.py::mended", "test_ctest.py::absent"]\n')
    run = of_release_0_2(
        "2 x amd gfx942 (AMD Instinct MI300X)",
        ("wrong", "sh exited with 1", {"exit_code": 1}),
        ("crash", "sh was killed by SIGSEGV", {"signal": "SIGSEGV"}),
        ("died", "worker 'gw0' crashed while running 'died'", {}),
        ("hang", "sh timed out after 3 s", {"signal": "SIGTERM", "timed_out": True}),
        ("mended", "[XPASS(strict)] it passed, so remove or narrow entry 1: r", {}),
        ("unmet", "--require mpi: no mpirun", {}),
    )
    assert "unmet: no entry" in known("add", run, "--reason=old", expect=1)
    known("prune", run)
    assert [
        ([test.partition("::")[2] for test in rule.ids], rule.ending, rule.conditions.archs)
        for rule in read_rules(CONFIG)
    ] == [
        (["absent"], "", ()),
        (["crash", "died"], "crash", ("gfx942",)),
        (["hang"], "timeout", ("gfx942",)),
        (["wrong"], "", ("gfx942",)),
    ]


@pytest.mark.parametrize(("bound", "left"), [(">=0", 0), ("<0.3", 1), ("0.2.0", 1)])
def test_an_emulator_of_unknown_version_prunes_no_entry_for_a_version(known, bound, left):
    write(f'[[tests]]\nxfail = "r"\nemulator = "{bound}"\n{ID}\n')
    known("prune", stored(emulator=(), a="xpasses"))
    assert len(read_rules(CONFIG)) == left


def test_an_earlier_release_excuses_nothing_on_a_machine_that_it_did_not_run_on(known):
    failure = ("a", "sh exited with 1", {})
    known("add", of_release_0_2("1 x amd gfx942; 1 x amd gfx90a", failure), "--reason=r", expect=2)
    known("add", of_release_0_2("1 x amd", failure), "--reason=r", expect=1)
    known("add", of_release_0_2("1 x emulated amd gfx942", failure), "--reason=r")
    (rule,) = read_rules(CONFIG)
    assert rule.conditions.emulator


@pytest.mark.parametrize("text", ["[[tests]\n", "#" * ((1 << 20) - 9)], ids=["broken", "large"])
def test_a_file_that_is_broken_or_would_be_too_large_is_left_alone(known, text):
    CONFIG.write_bytes(text.encode())
    before = CONFIG.read_bytes()
    assert "rocmtest.toml" in known("add", stored(a="fails"), "--reason", "r", expect=1)
    assert CONFIG.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="it has no such modes")
def test_a_link_and_its_mode_stay(known):
    Path("shared.toml").touch(0o600)
    CONFIG.symlink_to("shared.toml")
    known("add", stored(a="fails"), "--reason", "r")
    assert CONFIG.is_symlink() and CONFIG.stat().st_mode & 0o777 == 0o600 and read_rules(CONFIG)
