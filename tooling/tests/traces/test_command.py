import csv
import io

import pytest
from click.testing import CliRunner

from rocmtest.cli._commands import cli
from traces.builders import (
    BEGIN,
    COUNTER,
    END,
    RUN,
    event,
    serialize,
    write_causal,
    write_csv,
    write_run,
    write_timemory,
)
from traces.otf2_stand_in import write_archive


def trace(*arguments, exit_code=0):
    result = CliRunner().invoke(cli, ["trace", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (agents := folder / "agent_info.csv").write_text("Node_Id,Agent_Type,Name\n1,GPU,gfx942\n")
    return write_run(folder) | {
        "agents": agents,
        "timemory": write_timemory(folder / "wall.json", ("|0>>> main", 0, 1)),
        "causal": write_causal(folder / "causal.json", (0, 10, 1), (50, 8, 1)),
    }


@pytest.mark.parametrize("format", ["json", "perfetto", "otf2", "csv", "rocpd"])
def test_slices_and_summary_of_each_format(run, format):
    first, second, *_ = csv.DictReader(io.StringIO(trace("slices", run[format])))
    assert list(first.items())[:5] == [
        *{"category": "hip_api", "name": "hipLaunchKernel", "depth": "0"}.items(),
        *{"ts": "1000", "dur": "500"}.items(),
    ]
    assert second["depth"] == "1"
    summary = trace("summary", "--top", 1, run[format])
    assert "hsa_api" in summary
    assert "hipLaunchKernel" in summary
    assert "hsa_signal_create" not in summary


@pytest.mark.parametrize(
    ("format", "shown"), [("agents", "gfx942"), ("timemory", "0.5 sec"), ("causal", "20.00")]
)
def test_files_without_slices(run, format, shown):
    assert shown in trace("summary", run[format])
    assert "has no slices" in trace("slices", run[format], exit_code=1)


def test_names_stay_text(tmp_path):
    name = 'a,"b"\n[red]\x1b[2J'
    shown = 'a,"b"\n[red]\\x1b[2J'
    path = tmp_path / "t.pftrace"
    path.write_bytes(serialize(event(1, BEGIN, name), event(2, END), event(1, COUNTER, track=2)))
    assert next(csv.DictReader(io.StringIO(trace("slices", path))))["name"] == shown
    assert 'a,"b" [red] [2J' in trace("summary", path)


def test_other_ticks_and_flaws_are_pointed_out(tmp_path):
    anchor = write_archive(tmp_path / "t.otf2", {"main": [(1, "a", "k")]}, ticks_per_second=50)
    output = trace("slices", anchor)
    assert "times are in ticks, 50 a second" in output
    assert "has unfinished slices" in output


def test_check_goes_through_all_files(run, tmp_path):
    assert trace("check", *run.values()).count("ok      ") == len(run)
    (unfinished := tmp_path / "t.pftrace").write_bytes(serialize(event(1, BEGIN, "main")))
    backwards = write_csv(tmp_path / "b.csv", [(*RUN[0][:3], 10, 5)])
    empty = (write_csv(tmp_path / "e.csv", []), write_timemory(tmp_path / "e.json"))
    output = trace(
        "check", unfinished, backwards, *empty, tmp_path / "gone", run["csv"], exit_code=1
    )
    assert "unfinished slices: 'main' never ends" in output
    assert "negative durations: 'hipLaunchKernel'" in output
    assert output.count("empty: ") == 2
    assert "5 of 6 files failed" in output


def test_compare(run, tmp_path):
    output = trace("compare", run["csv"], run["agents"], run["perfetto"])
    assert "left out, since a table of agents has no slices" in output
    assert f"kernel_dispatch: only in {run['perfetto']}" in output
    altered = write_csv(tmp_path / "altered.csv", [(*RUN[0][:4], 1501), *RUN[1:]])
    output = trace("compare", run["perfetto"], altered, exit_code=1)
    assert f"+ 'hipLaunchKernel' ts=1000 dur=501 in {altered}" in output
    assert "nothing to compare" in trace("compare", run["json"], run["agents"], exit_code=1)
