from html.parser import HTMLParser
from xml.etree import ElementTree

from rocmtest.model import Attempt, Change, Check, Comparison, Outcome, Result, Run, Trend
from rocmtest.reports.run_file import read_run
from rocmtest.reports.summary import remarks
from rocmtest.reports.trend_chart import Dot, plot_of
from rocmtest.reports.writing import write_reports
from rocmtest.traces import read_trace

TEXT = '</pre></title><script>alert("x")</script>]]>{{ 7*7 }}\x00\udcff'
RUN = Run(
    started=100.0,
    seconds=9.0,
    system={"GPUs": TEXT},
    results=(
        Result(
            "t.py::slow",
            Outcome.PASSED,
            timeout_share=0.85,
            attempts=(Attempt(101, 2, "h", "gw0"),),
        ),
        Result("t.py::quick", Outcome.PASSED, timeout_share=0.79),
        Result(
            f"t.py::bad[{TEXT}]",
            Outcome.FAILED,
            *[TEXT] * 3,
            checks=(Check(TEXT, Outcome.SKIPPED, TEXT),),
            attempts=(Attempt(103, 0.5, "h", "gw1", ("3",)),),
            repeat=TEXT,
            properties=((TEXT, TEXT),),
        ),
    ),
    exit_status=1,
    faults=(TEXT,),
    shard=(1, 2),
    trends=(Trend(TEXT, TEXT, (1.0, 2.0), TEXT, 1.0, "H"),),
    stopped_by=TEXT,
    comparison=Comparison(TEXT, (Change("failure", TEXT, TEXT),), 1, 2),
)


def test_the_run_file_reads_back_whole(tmp_path):
    write_reports(RUN, tmp_path)
    assert read_run(tmp_path / "results.json") == RUN


def test_output_stays_text(tmp_path):
    write_reports(RUN, tmp_path)
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((tmp_path / "report.html").read_text())
    assert {"pre", "polyline"} <= {tag for tag, _ in tags}
    assert [found["type"] for tag, found in tags if tag == "script"] == [
        "application/json",
        "module",
    ]
    assert all("src" not in found and found.get("href", "#")[0] == "#" for _, found in tags)
    assert '<script>alert("x")</script>]]>{{ 7*7 }}' in "".join(texts)
    assert ElementTree.parse(tmp_path / "junit.xml").findtext(".//system-out").startswith(TEXT[:-2])


def test_a_chart_shows_a_change_and_keeps_noise_small():
    def heights(*scores):
        return [y for _, y, _ in plot_of([Dot(score, "") for score in scores]).points]

    assert heights(100, 150, 200) == [125, 67.5, 10]
    assert heights(99.5, 100.5) == [73.2, 61.8]
    assert heights(0) == heights(7) == [67.5]
    assert plot_of([Dot(100, "")], baseline=200).baseline_y == 10


def test_the_timeline_is_a_trace_by_worker_and_device(tmp_path):
    write_reports(RUN, tmp_path)
    slices = read_trace(tmp_path / "timeline.pftrace").slices
    assert sorted((each.ts, each.dur, each.category) for each in slices) == [
        (1_000_000_000, 2_000_000_000, "passed"),
        *[(3_000_000_000, 500_000_000, "failed")] * 2,
    ]


def test_tests_near_their_timeout_are_listed():
    assert dict(remarks(RUN.results))["Within 20% of their timeout"] == ["t.py::slow: 85%"]
