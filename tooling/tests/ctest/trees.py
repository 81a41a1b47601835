"""Small CTest trees, and their verdicts by CTest itself and by us."""

import json
import re
from pathlib import Path

from support import rocmtest, run, write_files

_CTEST_WORDS = {"Passed": "passed", "Skipped": "skipped", "Not Run (Disabled)": "skipped"}


def test(name, script, **properties):
    """The lines of a CTestTestfile.cmake for a test that is a shell script."""
    pairs = "".join(f" {key} [==[{value}]==]" for key, value in properties.items())
    lines = f"add_test([==[{name}]==] sh -c [==[{script}]==])\n"
    return lines + (f"set_tests_properties([==[{name}]==] PROPERTIES{pairs})\n" if pairs else "")


test.__test__ = False


def direct(name, *command, **properties):
    """A test that starts its program itself."""
    words = " ".join(f"[==[{word}]==]" for word in (name, *command))
    return f"add_test({words})\n" + test(name, "", **properties).partition("\n")[2]


def tree_of(folder, *tests):
    return write_files(folder, {"CTestTestfile.cmake": "".join(tests).encode()})


def ctest_verdicts(tree, *arguments, **options):
    shown = run("ctest", "--test-dir", tree, *arguments, expect=None, **options).stdout
    lines = re.findall(r"Test +#\d+: (.*?) \.\.+[ *]+(Passed|Skipped|Not Run \(Disabled\)|)", shown)
    return {name: _CTEST_WORDS.get(word, "failed") for name, word in lines}


def results_in(folder):
    results = json.loads(Path(folder, "results.json").read_text())["results"]
    return {result["title"] or result["id"].partition("::")[2]: result for result in results}


def verdicts(results):
    """CTest has one word for failed and for not run."""
    return {name: r["outcome"].replace("error", "failed") for name, r in results.items()}


def ours(tree, *arguments, out="out", expect=None, **options):
    """The finished run, with its `results` by CTest's names."""
    words = ("run", "--ctest", tree, f"--output-dir={out}", *arguments)
    finished = rocmtest(*words, cwd=tree.parent, expect=expect, **options)
    assert "Traceback" not in finished.stdout and "INTERNALERROR" not in finished.stdout
    finished.results = results_in(tree.parent / out)
    return finished
