"""What a run leaves in the history: its origin, and its scores however it ends."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import urllib3

from rocmtest.bench.credentials import public_arguments
from rocmtest.history.store import open_history
from support import rocmtest, wait_until, write_files

TIMED = {"pattern": r"took (\S+) ms", "unit": "ms", "direction": "lower"}
RUN = ("run", "-m", "benchmark", "-k", "custom")
# Whichever starts third waits, for as long as the file `hold` is there.
THIRD_WAITS = """#!/bin/sh
touch "started-$1"
if [ "$(ls started-* | wc -l)" = 3 ]; then while [ -e hold ]; do touch waiting; sleep .05; done; fi
echo took 5 ms
"""


def configure(folder, commands, **core):
    entries = [{"name": name, "command": command, **TIMED} for name, command in commands.items()]
    sections = {"Benchmarks": entries, "Core": {"ResultsAPI": {"MaxRetries": 0}, **core}}
    write_files(folder, {"config.yml": "Config: " + json.dumps(sections, ensure_ascii=False)})


def runs_in(folder):
    with open_history(folder) as history:
        return [(len(run.records), run.complete) for run in reversed(history.runs(9))]


def files_in(folder):
    files = [json.loads(path.read_text()) for path in sorted(folder.glob("results_*.json"))]
    return [(file["total_tests"], file["complete"], file["test_status"]) for file in files]


@contextmanager
def started(*arguments, env=(), **options):
    command = [sys.executable, "-m", "rocmtest", *arguments]
    options |= {"env": {**os.environ, **dict(env)}, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def serving(folder, **env):
    pytest.importorskip("waitress")
    env |= {"API_KEY": "key", "ROCMTEST_RESULTS_DIR": "shared"}
    with started("serve", "--port=0", env=env, cwd=folder) as server:
        yield {"API_KEY": "key", "BENCHMARK_DB_URL": server.stdout.readline().split()[-1].decode()}


def kill_with_descendants(pid):
    """Each is stopped first, so that none can act on the death of another."""
    with suppress(ProcessLookupError, FileNotFoundError):
        os.kill(pid, signal.SIGSTOP)
        threads = Path(f"/proc/{pid}/task").iterdir()
        for child in [int(n) for each in threads for n in (each / "children").read_text().split()]:
            kill_with_descendants(child)
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("killed", [True, False], ids=["SIGKILL", "SIGTERM"])
def test_a_run_that_dies_keeps_what_had_finished(here, tree, command, killed):
    write_files(here, {"bench": THIRD_WAITS, "hold": ""})
    configure(here, {name: f"./bench {name}" for name in "abcd"})
    with serving(here) as env:
        with started(*RUN, *(["-n", "2"] if killed else []), env=env) as run:
            wait_until((here / "waiting").exists)
            kill_with_descendants(run.pid) if killed else run.terminate()
            run.communicate()
        assert runs_in(here / "results") == [(2, False)]
        assert files_in(here / "results") == [(2, False, "ERROR")]
        assert runs_in(here / "shared") == []
        assert "incomplete" in command("bench", "history").stdout
        (here / "hold").unlink()
        assert "2 UNKNOWN, 2 PASS" in rocmtest(*RUN, env=env).stdout
    assert runs_in(here / "results") == runs_in(here / "shared") == [(2, False), (4, True)]
    assert files_in(here / "results") == [(2, False, "ERROR"), (4, True, "UNKNOWN")]
    assert command("bench", "compare", "previous", "latest").stdout.count("incomplete") == 1


def test_a_run_that_stops_at_a_failure_is_incomplete(extended, here):
    configure(here, {"a": "false", "b": "false"})
    extended("custom", "-x")
    assert runs_in(here / "results") == [(1, False)]


def test_a_rerun_is_stored_once(extended, here):
    configure(here, {"a": "sh -c 'test -e mark && echo took 1 ms; touch mark'"})
    assert extended("custom", "--reruns=1").ret == 0
    assert runs_in(here / "results") == [(1, True)]
    assert files_in(here / "results") == [(1, True, "UNKNOWN")]


def test_the_origin_is_kept_and_shown(extended, here, command, monkeypatch):
    origin = {"commit": "c0ffee" * 6, "branch": "tuning", "ci_run": "77", "build": "b1d"}
    for name, value in zip(
        ["COMMIT", "BRANCH", "CI_RUN", "BUILD_ID"], origin.values(), strict=True
    ):
        monkeypatch.setenv(f"ROCMTEST_{name}", value)
    configure(here, {"a": "echo took 1 ms"})
    (file,) = extended("custom").files
    assert (file["format"], file["origin"]) == (2, origin)
    for names, key in [([], "runs"), (["custom"], "results")]:
        (row,) = json.loads(command("bench", "history", *names, "--json").stdout)[key]
        assert (row["origin"], row["complete"]) == (origin, True)
        cells = command("bench", "history", *names).stdout.split()
        assert {"c0ffeec0ffee", "tuning", "77", "b1d"} <= set(cells)
    compared = command("bench", "compare", "c0ffeec", "77").stdout
    assert compared.count("commit c0ffeec0ffee, branch tuning, CI run 77, build b1d") == 2


@pytest.mark.parametrize(
    ("name", "locale"),
    [
        (b"caf\xe9", {"LC_ALL": "C.UTF-8", "PYTHONIOENCODING": "utf-8:strict"}),
        (b"caf\xc3\xa9", {"LC_ALL": "C", "PYTHONUTF8": "0"}),
    ],
)
def test_names_that_the_locale_cannot_decode(here, tree, name, locale):
    name = os.fsdecode(name)
    folder = write_files(here / name, {"mesure-é": "#!/bin/sh\necho took 1 ms\n"})
    configure(folder, {"a": "./mesure-é"}, LogDirectory="journées")
    with serving(folder, **locale) as env:
        env |= {**locale, "ARTIFACT_RUN_ID": name, "ROCMTEST_BRANCH": name}
        env["CI_DEFAULT_BRANCH"] = name

        def said(*arguments, expect=0):
            output = rocmtest(*arguments, env=env, cwd=folder, expect=expect).stdout
            assert "Traceback" not in output
            return output

        assert "no runs" in said("bench", "history")
        for more in ([], ["--require=lkg"]):
            assert "Uploaded 1 run" in said(*RUN, "-q", f"--wrapper=env A={name}", *more)
        assert "Accepted custom/a" in said("bench", "accept", "custom/a", "--run", name)
    assert "branch caf" in said("bench", "compare", name, "latest")
    assert "nothing in" in said("bench", "history", name, expect=1)
    assert "custom_bench" in said("matrix", "--extended", "--benchmark-runs-on", name)
    assert runs_in(folder / "shared") == [(1, True)] * 2 and (folder / "journées").is_dir()


@pytest.mark.parametrize(
    "url",
    ["http://me:hunter2@127.0.0.1:1", "http://me:1/hunter2@127.0.0.1", "http://[::1]?t=hunter2"],
)
def test_a_servers_url_with_a_credential_is_refused_and_not_shown(command, monkeypatch, url):
    said = command("bench", "accept", "a", "--server", url, expect=2).output
    monkeypatch.setenv("BENCHMARK_DB_URL", url)
    said += command("bench", "accept", "a", expect=1).output
    assert said.count("must look like") == 2 and "hunter2" not in said


def test_no_credential_in_a_url_is_stored_or_uploaded(here, tree):
    url = "https://me:hunter2@data.invalid/set?token=hunter2"
    scripts = {"typed": f"echo took 1 ms # {url}", "echoed": "echo cannot fetch $DATA; exit 1"}
    configure(here, {name: ["sh", "-c", script] for name, script in scripts.items()})
    with serving(here) as env:
        rocmtest(*RUN, "--gpu-probe=true hunter2", env=env | {"DATA": url}, cwd=here, expect=1)
        page = urllib3.request("GET", env["BENCHMARK_DB_URL"]).data
    # With the server gone, the whole upload waits in the history.
    rocmtest(*RUN, "--gpu-probe", "true hunter2", env=env | {"DATA": url}, cwd=here, expect=1)
    files = [path for name in ("results", "shared", "logs") for path in (here / name).iterdir()]
    assert page.count(b"data.invalid") == 3 and b"hunter2" not in page
    assert [path.name for path in files if b"hunter2" in path.read_bytes()] == []


def test_what_identifies_a_command_with_a_url():
    with_variables = "curl https://${USER}:${PSW}@host/set?token=${TOKEN} -s"
    assert public_arguments(with_variables) == with_variables
    assert public_arguments("curl http://host/?size=1") != public_arguments(
        "curl http://host/?size=2"
    )
    assert "hunter2" not in public_arguments("curl http://host/?a=${A}&token=hunter2")
