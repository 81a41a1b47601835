"""Names from traces and of files are shown safely, in any locale."""

import csv
import io
import os
import pty
import re
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from rocmtest.cli._commands import cli
from rocmtest.traces import Span, write_perfetto
from traces.builders import BEGIN, event, serialize, write_causal, write_run, write_timemory

CODES = "<\x1b]0;title\x07\x9b2J\x08\x7f\u202e>"
COMMAND = [sys.executable, "-m", "rocmtest", "trace"]


def output_of(*arguments):
    """With colour, since click otherwise takes some codes out."""
    arguments = ["trace", *map(str, arguments)]
    result = CliRunner().invoke(cli, arguments, catch_exceptions=False, color=True)
    return result.output_bytes.decode()


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *((name, name) for name in ("a\rb", "a\r\nb", 'a"\t,', "a=b", "é\u00a0", "")),
        *((name, f"'{name}") for name in ("=1+1", "+1", "-[a b]", "@a", "\ta", "\ra", " =1")),
    ],
)
def test_a_name_is_one_cell_of_text(tmp_path, name, cell):
    write_perfetto(tmp_path / "t.pftrace", [Span(name, name, 5, 1, name)])
    _, *rows = csv.reader(io.StringIO(output_of("slices", tmp_path / "t.pftrace"), newline=""))
    assert rows == [[cell, cell, "0", "5", "1", cell]]


def test_a_terminal_is_not_sent_even_a_carriage_return(tmp_path):
    write_perfetto(tmp_path / "t.pftrace", [Span("t", "a\rb\nc", 5, 1)])
    screen, terminal = pty.openpty()
    with open(screen, "rb") as shown:
        with open(terminal, "wb") as output:
            subprocess.run([*COMMAND, "slices", tmp_path / "t.pftrace"], stdout=output, check=True)
        assert [shown.readline(), shown.readline()][1] == b",a\\rb\\nc,0,5,1,t\r\n"


def test_no_command_or_error_passes_control_codes_on(tmp_path):
    (folder := tmp_path / CODES).mkdir()
    write_perfetto(whole := folder / "whole.pftrace", [Span(CODES, CODES, 1, 1, CODES)])
    (folder / "open.pftrace").write_bytes(serialize(event(1, BEGIN, CODES, categories=[CODES])))
    (folder / "twice.csv").write_text(f"Node_Id,Agent_Type,{CODES},{CODES}\n", "utf-8")
    (folder / "agents.csv").write_text(f"Node_Id,Agent_Type\n1,{CODES}\n", "utf-8")
    write_timemory(folder / "wall.json", (CODES + "\ud800", 0, 1), metric=CODES)
    write_causal(folder / "causal.json", (0, 1, 0))
    shutil.copy(whole, folder / "copy.pftrace")
    for path in [*folder.iterdir(), folder / "absent"]:
        for command in (["summary"], ["slices"], ["check"], ["compare", whole]):
            output = output_of(*command, path)
            assert output
            assert not re.search(r"[\0-\t\v-\x1f\x7f-\x9f\u202e]", output), (command, path)


@pytest.mark.parametrize(
    ("name", "variables"),
    [
        (b"caf\xe9", {"LC_ALL": "C.UTF-8", "PYTHONIOENCODING": "utf-8:strict"}),
        ("café".encode(), {"LC_ALL": "C", "PYTHONUTF8": "0"}),
    ],
    ids=["Latin-1", "ASCII locale"],
)
def test_a_name_in_another_encoding(tmp_path, name, variables):
    (folder := tmp_path / os.fsdecode(name)).mkdir()
    files = list(write_run(folder).values())
    write_perfetto(accented := folder / f"{folder.name}.pftrace", [Span("é", "é中", 1, 1, "é")])

    def run(*arguments):
        command, environment = [*COMMAND, *arguments], os.environ | variables
        done = subprocess.run(command, env=environment, capture_output=True, check=False)
        assert not done.stderr.startswith(b"Traceback"), done.stderr
        return done.returncode, done.stdout

    code, output = run("check", *files, folder / "absent.db")
    assert (code, output.count(b"ok  "), output.count(b"caf\\x")) == (1, 5, 6)
    assert run("compare", *files, accented)[0] == 0
    assert run("summary", accented)[0] == 0
    assert "é中".encode() in run("slices", accented)[1]
