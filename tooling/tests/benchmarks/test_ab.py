"""`bench ab`, with shell scripts standing in. tooling/perf/perf_ab.py measures its error rates."""

import itertools
import json
import math
from contextlib import closing
from dataclasses import replace

import pytest

from rocmtest.bench.ab import comparison
from rocmtest.bench.ab.paired import judge_pairs
from rocmtest.cli._bench_ab import _matcher as matcher
from rocmtest.engine.locks import Locks
from rocmtest.errors import RocmtestError
from rocmtest.model import Outcome
from rocmtest.system.detect import Machine
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.workspace.project import Project
from rocmtest.workspace.stage import keep_config
from support import write_files

TIMED = {"pattern": r"(?:(?P<name>\w+) )?took (\S+)", "unit": "ms", "direction": "lower"}
GPUS = tuple(Gpu(Platform.AMD, n, arch, bdf=f"0{n}") for n, arch in enumerate(["gfx90a", "gfx942"]))


def configure(folder, scripts, **more):
    entries = [{"name": k, "command": ["sh", "-c", v], **TIMED, **more} for k, v in scripts.items()]
    write_files(folder, {"config.yml": "Config: " + json.dumps({"Benchmarks": entries})})


def script(text):
    return f"#!/bin/sh\n{text}\n"


@pytest.fixture(autouse=True)
def machine(monkeypatch, tree):
    def has(*gpus):
        monkeypatch.setattr(comparison, "detect", lambda _: Machine(gpus))

    has()
    return has


@pytest.fixture
def ab(command):
    def compare(*more, expect=0):
        result = command("bench", "ab", "base", "head", "--json", *more, expect=expect)
        result.rows = {
            row["name"]: row for row in json.loads(result.stdout or "{}").get("results", [])
        }
        result.statuses = {
            name.partition("/")[2]: row["status"] for name, row in result.rows.items()
        }
        return result

    return compare


@pytest.mark.parametrize(
    ("head", "flag", "outcome", "count"),
    [
        ([100], "H", Outcome.PASSED, 8),
        ([95], "H", Outcome.PASSED, 8),
        ([94.9], "H", Outcome.FAILED, 8),
        ([108], "L", Outcome.FAILED, 8),
        ([50], "L", Outcome.PASSED, 8),
        ([30] + [100] * 29, "H", Outcome.PASSED, 12),
        ([300] + [90] * 29, "H", Outcome.FAILED, 12),
        ([70, 140], "H", Outcome.UNKNOWN, 30),
    ],
)
def test_verdicts(head, flag, outcome, count):
    supply, taken = itertools.cycle(head), []
    while not (judged := judge_pairs([100] * len(taken), taken, flag, 5)):
        taken.append(next(supply))
    assert (judged[0], len(taken)) == (outcome, count)


def test_the_interval_is_exact():
    """With no change, either side of a pair is as likely to be the faster. So try every way."""
    misses = 0
    for signs in itertools.product((-1, 1), repeat=10):
        head = [math.exp(sign * 2**power / 1000) for power, sign in enumerate(signs)]
        _, change = judge_pairs([1] * 10, head, "H", 1000)
        misses += not change.low < 0 < change.high
    assert misses == 10  # the most that 1% of 1,024 allows


def test_a_regression_in_every_form(here, ab, command, monkeypatch):
    for side, time in {"base": 100, "head": 108}.items():
        order = f"printf {side[0]} >>../order; echo took {time}"
        configure(here / side, {"slow": order, "fine": "echo took 7"})
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(here / "summary.md"))
    monkeypatch.setenv("BENCHMARK_DB_URL", "http://127.0.0.1:1")
    before = set(here.rglob("*"))
    result = ab(expect=1)
    slow = result.rows["custom/slow"]
    assert result.statuses == {"slow": "FAIL", "fine": "PASS"}
    assert (slow["change"], slow["interval"], slow["pairs"]) == (-8, [-8, -8], [[100, 108]] * 8)
    assert (here / "order").read_text() == "bhhb" * 4
    assert set(here.rglob("*")) - before == {here / "order", here / "summary.md"}

    row = "| custom/slow | 100 | 108 | ms | -8.0 | -8.0 to -8.0 | 8 | FAIL |"
    assert row in (here / "summary.md").read_text()
    shown = command("bench", "ab", "head", "base", "-k", "SLO", "--output-dir=out").stdout
    assert "+7.4 to +7.4" in shown and "fine" not in shown
    assert json.loads((here / "out/ab.json").read_text())["format"] == 1
    assert (here / "out/custom_slow/head/output-8.log").read_text() == "took 100\n"
    markdown = command("bench", "ab", "head", "base", "-kslo", "--markdown").stdout
    assert markdown.strip() == (here / "out/ab.md").read_text().strip()


def test_too_noisy_is_no_pass(here, ab):
    configure(here / "base", {"a": "echo took 100"})
    configure(here / "head", {"a": "rm odd && echo took 70 || (touch odd; echo took 140)"})
    assert ab(expect=3).rows["custom/a"]["reason"] == "too noisy to tell in 30 pairs"
    assert "--require lkg" in ab("--require=tools,lkg", expect=1).stderr


def test_what_only_one_side_can_do(here, ab):
    fine, later = "echo took 1", "test -e mark || echo took 1; touch mark"
    base = {"breaks": fine, "later": fine, "mended": "exit 3", "removed": fine}
    head = {"breaks": f"{fine}; exit 3", "later": later, "mended": fine, "new": fine, "bad": ":"}
    configure(here / "base", {**base, "many": "echo a took 1; echo b took 1"})
    configure(here / "head", {**head, "many": "echo a took 1; echo c took 1"})
    result = ab(expect=1)
    assert result.statuses == {
        **dict.fromkeys(["breaks", "later", "bad", "many/b", "removed"], "FAIL"),
        **dict.fromkeys(["mended", "new", "many/c"], "UNKNOWN"),
        "many/a": "PASS",
    }
    assert result.rows["custom/breaks"]["reason"].startswith("in HEAD: sh exited with 3")
    assert "no score could be measured" in ab("-k", "mended or new", expect=3).stderr


def test_a_new_benchmark_passes_the_gate_and_a_lost_one_does_not(here, ab):
    fine = "echo took 1"
    configure(here / "base", {"a": fine})
    configure(here / "head", {"a": fine, "b": fine})
    assert ab().statuses == {"a": "PASS", "b": "UNKNOWN"}
    configure(here / "base", {"a": fine, "b": "exit 1"})
    assert ab(expect=3).statuses == {"a": "PASS", "b": "UNKNOWN"}
    configure(here / "head", {"b": fine})
    assert ab(expect=1).statuses["a"] == "FAIL"
    configure(here / "head", {})
    assert set(ab(expect=1).statuses.values()) == {"FAIL"}


@pytest.mark.parametrize(
    ("of_base", "of_head", "status"),
    [
        ({"maximum": 101}, {}, 1),
        ({}, {"maximum": 101}, 1),
        ({}, {"minimum": 103}, 1),
        ({"maximum": 102}, {"minimum": 102}, 0),
        ({"name": "other"}, {"maximum": 101}, 1),
        ({"command": "false"}, {"maximum": 101}, 1),
    ],
)
def test_head_is_held_to_the_bounds_of_both_sides(here, ab, of_base, of_head, status):
    configure(here / "base", {"a": "echo took 100"}, **of_base)
    configure(here / "head", {"a": "echo took 102"}, **of_head)
    assert ab(expect=status).statuses["a"] == ("FAIL" if status else "PASS")


@pytest.mark.parametrize(
    ("score", "unit", "status", "change"),
    [(0.2, "s", 1, -100), (100_000, "us", 0, 0), (5e7, "ns", 0, 50), (100, "cycles", 3, None)],
)
def test_units_of_time_are_converted(here, ab, score, unit, status, change):
    configure(here / "base", {"a": "echo took 100"}, maximum=300)
    configure(here / "head", {"a": f"echo took {score}"}, unit=unit, minimum=score)
    assert ab(expect=status).rows["custom/a"]["change"] == change


def test_a_unit_may_change_between_measurements(here, ab):
    adapter = "from rocmtest.benchmarks import Measurement\n"
    adapter += "def parse(text): return [Measurement('t', *text.split(), 'L')]"
    for side in ("base", "head"):
        write_files(here / side, {"adapter.py": adapter})
        varying = {"a": "rm odd 2>&- && echo 1000 ms || (touch odd; echo 1 s)"}
        scripts = varying if side == "head" else {"a": "echo 1 s"}
        configure(here / side, scripts, pattern=None, parser="adapter.py:parse")
    assert ab().rows["custom/a/t"]["pairs"] == [[1, 1]] * 8


def test_head_cannot_change_the_rules(here, ab):
    configure(here / "base", {"a": "echo took 100"}, threshold=2)
    configure(here / "head", {"a": "echo took 104"}, threshold=50)
    assert ab(expect=1).statuses == {"a": "FAIL"}
    configure(here / "head", {"a": "echo took 104"}, direction="higher")
    assert "direction" in ab(expect=3).rows["custom/a"]["reason"]


def test_two_rocms(here, ab):
    for side, time in {"base": 100, "head": 120}.items():
        solved = script('printf "Results:\\ngpu_time_us\\n$(cat $LD_LIBRARY_PATH/time)\\n"')
        write_files(here, {f"rocm-{side}/bin/rocsolver-bench": solved})
        write_files(here, {f"rocm-{side}/lib/time": str(time)})
        (here / side).symlink_to(f"rocm-{side}/bin")
    result = ab(expect=1)
    assert [row["change"] for row in result.rows.values() if row["status"] != "SKIP"] == [-20]
    (here / "rocm-head/lib/time").write_text("100")
    assert "SKIP" in ab().statuses.values()
    assert "--require tools" in ab("--require=tools", expect=1).stderr
    (here / "head/rocsolver-bench").rename(here / "head/rocfft-bench")
    (row,) = ab("-k", "rocsolver", expect=1).rows.values()
    assert row["reason"].startswith("in HEAD: rocsolver-bench is not in")


def test_two_trees_share_a_config_and_one_gpu(here, ab, tree, machine):
    machine(*GPUS)
    entries = [{"name": "mine", "command": "bin/mine"}, {"name": "other", "command": "false"}]
    entries = [entry | TIMED for entry in entries]
    write_files(here, {"config.yml": "Config: " + json.dumps({"Benchmarks": entries})})
    for side, (rate, archs) in {
        "base": (50, ("gfx90a", "gfx942")),
        "head": (40, ("gfx942",)),
    }.items():
        built = replace(tree, root=here / side, platform=Platform.AMD, archs=archs)
        built.save()
        ours = f"echo $ROCR_VISIBLE_DEVICES >>{here}/seen; echo score: {rate} GB/s PASSED"
        write_files(built.tests_dir, {"benchmarks/hipBenchmarks": script(ours)})
        write_files(built.root, {"bin/mine": script(f"echo took {rate}")})
    result = ab("-k", "transpose or custom", "--require=gpu", expect=1)
    assert {name: row["change"] for name, row in result.rows.items()} == {
        "hip/transpose": -20,
        "custom/mine": 20,
    }
    assert (here / "seen").read_text() == "1\n" * 16

    (here / "head/bin/mine").unlink()
    assert ab("-k", "mine", expect=1).statuses == {"mine": "FAIL"}
    machine(GPUS[0])
    assert "head is built for amd gfx942" in ab(expect=2).stderr
    replace(tree, root=here / "head").save()
    assert "built for different platforms" in ab(expect=2).stderr


def test_two_builds_of_one_project(here, ab, command, tree):
    project = Project(here / "sources", "mine")
    project.save()
    entries = [{"name": "a", "command": "fast"}, {"name": "b", "command": "echo took 1"}]
    entries = [entry | TIMED for entry in entries]
    write_files(project.tests, {"config.yml": "Config: " + json.dumps({"Benchmarks": entries})})
    for side, time in {"base": 10, "head": 20}.items():
        built = replace(tree, root=here / side, name="mine", bundled=False, programs=("fast",))
        built.save()
        write_files(built.root, {"CMakeCache.txt": f"CMAKE_HOME_DIRECTORY:INTERNAL={project.root}"})
        write_files(built.tests_dir, {"test-programs/fast": script(f"echo took {time}")})
    result = ab(expect=1)
    assert result.statuses == {"a": "FAIL", "b": "UNKNOWN"}
    assert "very same program" in ab("-k", "custom/b", expect=3).rows["custom/b"]["reason"]
    assert "2 PASS" in command("bench", "ab", "base", "base").stdout

    keep_config(here / "base", project)
    widened = {"Benchmarks": [entries[0] | {"threshold": 500}]}
    write_files(project.tests, {"config.yml": "Config: " + json.dumps(widened)})
    assert ab(expect=1).statuses == {"a": "FAIL", "b": "FAIL"}


def test_it_waits_for_other_runs(here, ab, tmp_path, monkeypatch):
    for side in ("base", "head"):
        configure(here / side, {"a": "test -e ../free && echo took 1"})
    with closing(Locks(tmp_path / "locks")) as other:
        assert other.take("machine", shared=True)
        monkeypatch.setattr(comparison, "sleep", lambda _: (other.close(), (here / "free").touch()))
        assert "Waiting for" in ab().stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["base", "empty"], "empty has no benchmark"),
        (["base", "absent"], "does not exist"),
        (["base", "unbuilt"], "run `rocmtest build` in it"),
        (["base", "damaged"], "damaged/config.yml"),
        (["base", "base", "-k", "b"], "-k matches none of the 1"),
        (["base", "base", "--require=gpu"], "this machine has no GPU"),
        (["base", "base", "--require=mpi"], "mpi is not one of"),
    ],
)
def test_a_mistake_is_not_a_regression(here, command, words, message):
    configure(here / "base", {"a": "echo took 1"})
    write_files(here, {"empty/file": "", "damaged/config.yml": "Config: ["})
    Project(here / "unbuilt", "mine").save()
    assert message in command("bench", "ab", *words, expect=2).stderr


def test_nor_is_an_interrupt(here, ab, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    configure(here / "base", {"a": "echo took 1"})
    configure(here / "head", {"a": "echo took 2"})
    monkeypatch.setattr(comparison, "measure_in_turns", interrupt)
    assert "interrupted" in ab(expect=2).stderr


def test_keywords():
    names = ["hip/copy", "hip/transpose", "rocblas/gemm"]
    for expression, chosen in {
        " ": names,
        "HIP::copy": names[:1],
        "gemm or hip and not copy": names[1:],
        "not(gemm or copy)": names[1:2],
    }.items():
        assert list(filter(matcher(expression), names)) == chosen
    for expression in ("a b", "(a", "a)", "a and", "not", "()", "(" * 9999):
        with pytest.raises(RocmtestError, match="-k "):
            matcher(expression)
