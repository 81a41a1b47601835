import os

import pytest

from rocmtest.engine.sandbox import scratch_sandbox
from rocmtest.kinds.gtest import cases
from rocmtest.kinds.programs import LISTING_SECONDS, Program, ProgramError, named_by_user
from support import write_files

WRITES = '#!/bin/sh\nfor word do :; done\necho "{}" > "${{word#*xml:}}"\n'


def list_cases(program, environ, time_scale=1):
    with scratch_sandbox(environ, timeout=LISTING_SECONDS, timeout_scale=time_scale) as box:
        return cases.list_cases(program, box)


def test_what_the_program_prints_is_no_case(sample):
    names = [case.name for case in list_cases(Program("sample", sample), os.environ)]
    assert names[:2] == ["Good.First", "Good.Second"]
    assert not [name for name in names if "Noise" in name]


def test_twins_are_refused(sample):
    with pytest.raises(ProgramError, match=r"several cases named Odd\.a-b:c"):
        list_cases(Program("sample", sample, environment={"QUIRK": "twins"}), os.environ)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "is missing"),
        ("#!/bin/sh\necho hello\n", "wrote no list of cases.*\nhello"),
        (WRITES.format("<testsuites><tests"), "wrote no list of cases"),
        (WRITES.format("<testsuites/>"), "has no test cases"),
        ("#!/bin/sh\nexit 3\n", "exited with 3 while listing"),
    ],
)
def test_no_list_is_an_error(tmp_path, script, cause):
    write_files(tmp_path, {"program": script} if script else {})
    with pytest.raises(ProgramError, match=cause):
        list_cases(Program("program", tmp_path / "program"), os.environ)


def test_listing_has_a_time_limit(tmp_path):
    write_files(tmp_path, {"program": "#!/bin/sh\nexec sleep 60\n"})
    with pytest.raises(ProgramError, match=r"timed out after 0\.12 s while listing"):
        list_cases(Program("program", tmp_path / "program"), os.environ, time_scale=0.001)


def test_sandbox_of_one_name_are_told_apart(tmp_path):
    files = ["debug/bin/unit", "release/bin/unit", "other"]
    write_files(tmp_path, dict.fromkeys(files, "#!/bin/sh\n"))
    assert [p.name for p in named_by_user("--gtest", [*files, "./other"], [], tmp_path)] == files
