"""A source, however it was saved, gives its tests or a message."""

import pytest

from rocmtest.kinds.hit.check import check
from rocmtest.kinds.hit.plan import plan
from rocmtest.kinds.hit.scan import LARGEST_SOURCE, HitError, Root, scan
from rocmtest.kinds.hit.selection import Selection
from support import rocmtest, write_files

SOURCE = "/* HIT_START\n * BUILD: %t %s\n * TEST: %t -N 1\n * HIT_END\n */\n// café\n"


def read(folder, content):
    write_files(folder, {"a.cpp": content, "b.cpp": b" * BUILD: %t %s\n"})
    files, selection = scan([Root("t", folder)]), Selection.of("host")
    tests = [(test.name, test.line) for test in plan(files, selection).tests]
    return tests, check(files, [selection])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_these_are_read_alike(tmp_path, encoding, ending):
    content = SOURCE.replace("\n", ending).encode(encoding)
    assert read(tmp_path, content) == ([("t/a-N1.tst", 3)], [])


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("text", [SOURCE, "/* TEST: b */"])
def test_wide_text_is_refused(tmp_path, encoding, text):
    with pytest.raises(HitError, match=r"a\.cpp has zero bytes.*save it as UTF-8"):
        read(tmp_path, text.encode(encoding))


def test_a_source_that_is_too_large(tmp_path):
    with pytest.raises(HitError, match=r"a\.cpp is over 16 MB"):
        read(tmp_path, SOURCE.encode().ljust(LARGEST_SOURCE + 1))


def test_a_broken_link(tmp_path):
    (tmp_path / "c.cpp").symlink_to("gone")
    assert "c.cpp is a broken link" in rocmtest("hit", "list", tmp_path, expect=1).stdout


def test_data_and_an_editors_lock_are_no_sources(tmp_path):
    write_files(tmp_path, {"wide.txt": "text".encode("utf-16"), "big": bytes(LARGEST_SOURCE + 1)})
    (tmp_path / ".#a.cpp").symlink_to("someone.1234")
    assert read(tmp_path, SOURCE.encode()) == ([("t/a-N1.tst", 3)], [])
