"""Runs scripted.cpp's cases as a user would."""

import json

from support import rocmtest


def run_cases(program, folder, cases, *arguments, env=None, expect=None, flag="--gtest"):
    """The finished run, with `results` and the `processes` that started each case, by name."""
    log, out = folder / "started.txt", folder / "out"
    log.write_text("")
    env = {"CASES": cases, "LOG": log, **(env or {})}
    words = [*([flag, program] if program else []), f"--output-dir={out}", *arguments]
    finished = rocmtest("run", *words, cwd=folder, env=env, expect=expect)
    assert "Traceback" not in finished.stdout and "INTERNALERROR" not in finished.stdout
    finished.processes = {}
    for name, process in map(str.split, log.read_text().splitlines()):
        finished.processes.setdefault(name, []).append(process)
    if (out / "results.json").exists():
        finished.whole = json.loads((out / "results.json").read_text())
        results = finished.whole["results"]
        finished.results = {each["id"].rpartition("::")[2]: each for each in results}
        assert len(finished.results) == len(results)
        finished.outcomes = {name: each["outcome"] for name, each in finished.results.items()}
    return finished


def process_count(finished):
    return len({each for processes in finished.processes.values() for each in processes})
