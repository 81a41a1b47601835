import json
from dataclasses import replace

import pytest

from rocmtest.traces import (
    Counter,
    Expected,
    Slice,
    Slices,
    Trace,
    TraceCheckError,
    TraceError,
    check_agreement,
    check_annotations,
    check_counters,
    check_rocpd,
    check_slices,
    expect,
    read_trace,
)
from traces.builders import RUN, write_rocpd, write_run


def trace_of(*slices, **fields):
    return Trace("t", "perfetto", Slices.of(Slice(*each) for each in slices), **fields)


EMPTY = trace_of()
TRACE = trace_of(
    ("pthread", "unrelated", 0, 0, 1),
    ("host", "main", 0, 1, 90),
    ("host", "outer_a", 1, 2, 9),
    ("host", "outer_a", 2, 3, 1),
    ("host", "outer_b", 1, 20, 9),
    ("host", "outer_b", 1, 30, 9),
    counters=[Counter.of("GPU Busy [0]", "%", [(1, 5)]), Counter.of("Idle", "%", [(1, 0)])],
    annotations=lambda index: {"begin_ns": 1} if index < 2 else {},
)


@pytest.mark.parametrize(
    "expected",
    [
        expect(["outer_b", "main"], [2, 1], [1, 0]),
        expect(["outer_a"], [2]),
        expect(["outer_a", "outer_c"], [2, 0]),
        expect(["outer"], [4], substring=True),
        expect(["outer", "outer_a"], None, [1, 1], substring=True),
        [Expected("main", 0, 1), Expected("unrelated", category="pthread")],
    ],
)
def test_slices_match_by_name_whatever_else_is_there(expected):
    assert "| outer_b | 2 | 1 |" in check_slices(TRACE, expected)


@pytest.mark.parametrize(
    ("trace", "expected", "categories", "message"),
    [
        (EMPTY, [], [], "found none at all"),
        (EMPTY, [Expected("x", 0)], [], "found none at all"),
        (TRACE, [], ["hosts"], "expected category 'hosts', .* nearest: 'host'"),
        (TRACE, [Expected("x", 0, category="gpu")], [], "expected category 'gpu'"),
        (TRACE, [Expected("outer_b", 3, 1)], [], "'outer_b' 3 times at depth 1, found 2 times at"),
        (TRACE, [Expected("main", depth=1)], [], "found once at depth 0"),
        (TRACE, [Expected("outer")], [], "found none; nearest: 'outer_b', 'outer_a'"),
        (TRACE, [Expected("outer_a", 0)], [], "'outer_a' 0 times, found once"),
        (TRACE, [Expected("unrelated")], ["host"], "it also occurs in pthread"),
        (TRACE, expect(["main", "main"], [1, 1], [0, 0]), [], "no row left"),
    ],
)
def test_slices_that_are_not_as_expected(trace, expected, categories, message):
    with pytest.raises(TraceCheckError, match=message):
        check_slices(trace, expected, categories=categories)


@pytest.mark.parametrize("lists", [(["a", "b"], [1]), (["a"], [1], [0, 0]), ("main",)])
def test_lists_that_do_not_line_up_are_refused(lists):
    with pytest.raises(TraceError, match="labels"):
        expect(*lists)


def test_counters_and_annotations_that_hold():
    assert "| GPU Busy [0] | 1 | 5 |" in check_counters(TRACE, ["gpu busy"])
    assert "| begin_ns | 2 |" in check_annotations(TRACE, {"begin_ns": 2, "absent": 0})
    assert check_annotations(TRACE, {"begin_ns": None})


@pytest.mark.parametrize(
    ("check", "trace", "expected", "message"),
    [
        (check_counters, TRACE, ["Idle"], "to sum above 0, found 0"),
        (check_counters, TRACE, ["GPU Bussy"], r"nearest: 'GPU Busy \[0\]'"),
        (check_counters, EMPTY, [], "none at all"),
        (check_annotations, TRACE, {"begin_ns": 3}, "on 3 slices, found 2"),
        (check_annotations, TRACE, {"begin": None}, "found 0; nearest: 'begin_ns'"),
        (check_annotations, EMPTY, {"absent": 0}, "none at all"),
    ],
)
def test_counters_and_annotations_that_do_not(check, trace, expected, message):
    with pytest.raises(TraceCheckError, match=message):
        check(trace, expected)


def test_five_formats_of_one_run_agree(tmp_path):
    report = check_agreement(*map(read_trace, write_run(tmp_path).values()))
    assert report.count("hip_api: 1 records agree") == 4
    assert "leaves marks out of OTF2; 1 not compared" in report


ONE = ("k", "f", 0, 10, 5)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ([("k", "f", 0, 11, 4)], r"- 'f' ts=10 dur=5 in t\n  \+ 'f' ts=11 dur=4 in t"),
        ([("k", "f", 0, 9, 5)], r"- 'f' ts=10 dur=5 in t\n  \+ 'f' ts=9 dur=5 in t"),
        ([("k", "g", 0, 10, 5)], r"\+ 'g' ts=10"),
        ([ONE, ONE], "0 of 1 records in t and 1 of 2 in t have no equal\n  - nothing"),
        ([("other", "f", 0, 10, 5)], "nothing to compare"),
        ([], "shares no category"),
    ],
)
def test_differences_are_shown(other, message):
    with pytest.raises(TraceCheckError, match=message):
        check_agreement(trace_of(ONE), trace_of(*other))


def test_agreement_across_spellings_clock_rates_and_parts():
    whole = trace_of(("rocm_k", "f.kd", 0, 10_000, 5000), ("host", "g", 0, 0, 1000))
    parts = [
        replace(trace_of(row), ticks_per_second=10**6) for row in (ONE, ("host", "g", 0, 0, 1))
    ]
    assert check_agreement(whole, *parts).count("1 records agree in t and the 2 perfetto") == 2


def test_a_side_that_shares_nothing_fails_though_the_rest_agree():
    with pytest.raises(TraceCheckError, match="x shares no category"):
        check_agreement(trace_of(ONE), trace_of(ONE), Trace("x", "otf2"))


@pytest.fixture
def apply_rules(tmp_path):
    def apply(*tables, **options):
        (tmp_path / "rules.json").write_text(json.dumps({"required_tables": tables, "note": 1}))
        return check_rocpd(write_rocpd(tmp_path / "r.db"), [tmp_path / "rules.json"], **options)

    return apply


def counting(
    expected, comparison="equals", query="SELECT 0, COUNT(*) AS count FROM {table_name}", **more
):
    entry = {"query": query, "expected_result": expected, "comparison": comparison, **more}
    return {"name": "regions", "validation_queries": [entry]}


def test_rules_that_hold(apply_rules):
    printout = apply_rules(
        {"name_prefix": "rocpd_string", "required_columns": ["id"], "min_rows": 9, "remark": ""},
        *(counting(4), counting(5, "not_equals"), counting(3, "greater_than")),
        *(counting(5, "less_than"), counting(4, "greater_than_or_equal")),
        *(counting(4, "less_than_or_equal"), counting([4, 4], "between_inclusive")),
        counting(0, requires="xgmi", description="links"),
        counting(3, "between_inclusive", expected_result_max=4),
        counting(0, gpu_category_to_skip=["apu"]),
        available_metrics=["busy"],
        gpu_category_to_skip=["apu"],
    )
    assert "regions: links: skipped, the metric xgmi is not available" in printout


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT MAX(i) FROM n"


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"name": "region"}, "a table named 'region', found none; nearest: 'regions'"),
        ({"name_prefix": "nope"}, "starting with 'nope'"),
        ({"name": "regions", "required_columns": ["stat"]}, "nearest: 'start'"),
        ({"name": "regions", "min_rows": 5}, "at least 5 rows, found 4"),
        (counting(4, "greater_than", error_message="few"), r"greater than 4, found 4 \(few\)"),
        (counting([5, 9], "between_inclusive"), "found 4"),
        (counting(1, "between_inclusive", expected_result_max=3), "found 4"),
        (counting(0, gpu_category_to_skip=["apu"]), "equals 0, found 4"),
        (counting(0, requires="xgmi"), "equals 0, found 4"),
        (counting(0, "not_equals", "SELECT 1 WHERE 0"), "found no value"),
        (counting(0, query="SELECT nope FROM regions"), "no such column"),
        (counting(0, query=ENDLESS), "not finished within 0.05 s"),
    ],
)
def test_rules_that_do_not(apply_rules, rule, message):
    with pytest.raises(TraceCheckError, match=message):
        apply_rules(rule, timeout=0.05)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ([], "nothing would be checked"),
        ([{"name": "a", "name_prefix": "a"}], "either name or name_prefix"),
        ([{"name": "a", "min_row": 5}], "misspelling of 'min_rows'"),
        ([{"name": "a", "required_columns": "id"}], r"tables\[0\].required_columns must be a list"),
        ([{"name": "a", "min_rows": None}], "min_rows is null"),
        ([{"name": "a", "validation_queries": [{"query": ""}]}], "expected_result is missing"),
        ([counting(1, "Equals")], "'Equals' is none of"),
        ([counting(1, "about")], "'about' is none of"),
        ([counting(1, "between_inclusive")], r"\[low, high\]"),
    ],
)
def test_bad_rule_files_are_refused(apply_rules, tables, message):
    with pytest.raises(TraceError, match=message):
        apply_rules(*tables)


def test_default_rules_and_missing_rule_files(tmp_path):
    assert "kernels: 1 rows" in check_rocpd(write_rocpd(tmp_path / "good.db"))
    with pytest.raises(TraceCheckError, match="kernels of zero length"):
        check_rocpd(write_rocpd(tmp_path / "bad.db", [RUN[0], (*RUN[2][:3], 5, 5)]))
    with pytest.raises(TraceError, match=r"absent\.json: No such file"):
        check_rocpd(tmp_path / "good.db", [tmp_path / "absent.json"])
