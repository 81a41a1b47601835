"""Whatever GoogleTest or CTest answers, reading it raises only our own errors."""

import argparse
import json
import os
import random
import re
from types import SimpleNamespace

from rocmtest import process
from rocmtest.config.settings import Settings
from rocmtest.engine.sandbox import scratch_sandbox
from rocmtest.errors import RocmtestError
from rocmtest.kinds.base import Inputs
from rocmtest.kinds.ctest.kind import CTestKind
from rocmtest.kinds.ctest.listing import CTestTree
from rocmtest.kinds.gtest.cases import list_cases
from rocmtest.kinds.gtest.report import judge, read_report
from rocmtest.kinds.programs import Program
from rocmtest.model import Outcome
from rocmtest.system.detect import Machine
from rocmtest.workspace.tree import Tree
from support import write_files
from traces.mutations import TEXTS, of_bytes, of_json

SEEDS = range(300)
REPORT = b"""<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="3" name="AllTests"><testsuite name="A" tests="3">
  <testcase name="Good" status="run" result="completed" timestamp="2024-01-01" value_param="4">
    <properties><property name="size" value="4"/></properties></testcase>
  <testcase name="Skips" status="run" result="skipped" type_param="int">
    <skipped message="m"><![CDATA[a.cpp:3\nno GPU]]></skipped></testcase>
</testsuite></testsuites>
"""
MARKUP = ['<failure message="m">a.cpp:9\nwrong</failure>', "<failure/>", "<testcase/>", "&#0;"]
MARKUP += ["<a>" * 3000 + "</a>" * 3000, '<testsuite><testcase name="B"/></testsuite>']
PROPERTIES = {
    "DEPENDS": ["b"],
    "LABELS": ["l"],
    "FIXTURES_REQUIRED": ["f"],
    "RESOURCE_LOCK": ["r"],
    "TIMEOUT": 50.0,
    "PROCESSORS": 2,
    "SKIP_RETURN_CODE": 77,
    "WILL_FAIL": False,
    "ENVIRONMENT": ["A=b"],
    "ENVIRONMENT_MODIFICATION": ["A=string_append:c"],
    "FAIL_REGULAR_EXPRESSION": ["(a|b)+"],
    "REQUIRED_FILES": ["."],
    "WORKING_DIRECTORY": ".",
    "RESOURCE_GROUPS": [{"requirements": [{".type": "gpus", "slots": 1}]}],
}
LISTING = {
    "backtraceGraph": {"files": ["CMakeLists.txt"], "nodes": [{"file": 0, "line": 4}]},
    "tests": [
        {
            "name": "a",
            "command": ["./passes"],
            "backtrace": 0,
            "properties": [{"name": name, "value": value} for name, value in PROPERTIES.items()],
        }
    ],
}


def of_xml(data, rng):
    place, texts = rng.choice([(rb'(?<==")[^"]*', TEXTS), (rb"(?<=>)", MARKUP)])
    found = rng.choice(list(re.finditer(place, data)))
    return data[: found.start()] + rng.choice(texts).encode() + data[found.end() :]


def googletest_outcomes(folder, seeds):
    report = folder / "report.xml"
    ended = process.run(["true"], log=folder / "log", timeout=None)

    def write_list(*_, **__):
        report.replace(folder / "cases.xml")
        return ended

    sandbox = SimpleNamespace(folder=folder, environ={}, run=write_list)
    for seed in seeds:
        rng = random.Random(seed)
        report.write_bytes(rng.choice([of_bytes, of_xml])(REPORT, rng))
        yield judge(rng.choice(["A.Good", "A.Skips"]), read_report(report), ended).outcome
        try:
            assert all(
                case.among.filter_for([case.name])
                for case in list_cases(Program("p", folder / "log"), sandbox)
            )
        except RocmtestError:
            yield "refused"


def ctest_outcomes(folder, seeds, monkeypatch):
    write_files(folder, {"CTestTestfile.cmake": "", "passes": "#!/bin/sh\n"})
    options = argparse.Namespace(
        ctest=[folder], ctest_config=None, strict_ctest=False, timeout_scale=1, ctest_verdicts=False
    )
    options.ctest_timeout = options.gtest_batch = options.gtest_filter = options.batch = None
    options.therock = options.resource_spec_file = options.ctest_request = None
    options.keeps_records = False
    inputs = Inputs(Tree.none(folder), Settings.read(), Machine(), 0, folder, options)
    for seed in seeds:
        rng = random.Random(seed)
        answer = rng.choice([of_bytes, of_json, of_json])(json.dumps(LISTING).encode(), rng)
        monkeypatch.setattr(CTestTree, "_ask", lambda *_, answer=answer: os.fsdecode(answer))
        try:
            kind = CTestKind(inputs)
            for spec in kind.discover():
                with scratch_sandbox(os.environ, timeout=spec.timeout) as sandbox:
                    yield kind.run(spec, sandbox).outcome
        except RocmtestError:
            yield "refused"


def test_googletests_listing_and_report(tmp_path):
    expected = {Outcome.PASSED, Outcome.FAILED, Outcome.SKIPPED, "refused"}
    assert set(googletest_outcomes(tmp_path, SEEDS)) == expected


def test_ctests_listing(tmp_path, monkeypatch):
    outcomes = set(ctest_outcomes(tmp_path, SEEDS, monkeypatch))
    assert outcomes >= {Outcome.PASSED, Outcome.ERROR, "refused"}
