"""A wrapper's arguments stay off the results server. The secret values here are made up."""

import subprocess
import sys
import urllib.request

import pytest

from support import write_files

ENTRY = "{name: speed, command: echo 5, pattern: (5), unit: ms, direction: lower}"


def test_neither_the_server_nor_a_file_has_them(extended, here, monkeypatch):
    pytest.importorskip("waitress")
    write_files(here, {"config.yml": f"Config: {{Benchmarks: [{ENTRY}]}}"})
    for name, value in {
        "API_KEY": "k",
        "SITE": "zq7inherited",
        "ROCMTEST_RESULTS_DIR": "s",
    }.items():
        monkeypatch.setenv(name, value)
    serve = [sys.executable, "-m", "rocmtest", "serve", "--port=0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            monkeypatch.setenv("BENCHMARK_DB_URL", url := server.stdout.readline().split()[-1])
            monkeypatch.setenv("ROCMTEST_RESULTS_DIR", "results")
            run = extended(
                "custom", "--output-dir=out", "--wrapper", "env a=zq7inherited b=zq7typed"
            )
            with urllib.request.urlopen(url) as answer:
                page = answer.read().decode()
        finally:
            server.terminate()
    assert "Uploaded 1 run" in run.stdout.str() and "zq7inherited" not in run.stdout.str()
    assert "speed" in page and "zq7" not in page
    for path in filter(lambda path: path.is_file(), here.rglob("*")):
        is_stored = path.relative_to(here).parts[0] in ("s", "results")
        assert (b"zq7" if is_stored else b"zq7inherited") not in path.read_bytes(), path
