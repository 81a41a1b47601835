import os
import tempfile

import pytest

from rocmtest.cache import cache_folder
from rocmtest.config.settings import SettingError, Settings
from rocmtest.files import StoredFileError, read_versioned, write_versioned


@pytest.mark.parametrize(
    ("value", "meaning"),
    [("ON", True), (" on ", True), ("1", True), ("", True), ("OFF", False), ("no", False)],
)
def test_switches(value, meaning):
    assert Settings.read({"ROCPROFSYS_KEEP_TEST_OUTPUT": value}).keep_test_output is meaning


@pytest.mark.parametrize(
    "name",
    [
        "ROCPROFSYS_KEEP_TEST_OUTPUT",
        "ROCPROFSYS_USE_ROCPD",
        "ROCPROFSYS_VALIDATE_PERFETTO",
        "ROCPROFSYS_SOURCE_DIR",
        "ROCPROFSYS_TRACE_PROCESSOR_SHELL",
        "ROCPROFSYS_TRACE_PROCESSOR_PATH",
        "ROCPROFSYS_TRACE_PROC_SHELL",
    ],
)
def test_a_bad_value_names_its_variable(name):
    with pytest.raises(SettingError, match=f"{name}.*maybe"):
        Settings.read({name: "maybe"})


def test_a_cache_folder_with_two_dots_is_the_one_that_the_system_means(tmp_path):
    (tmp_path / "real/inner").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "real/inner")
    found = cache_folder({"ROCMTEST_CACHE_DIR": f"{tmp_path}/link/../cache"})
    assert found == tmp_path / "real/cache"


def test_an_unwritable_cache_falls_back_to_a_private_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    unwritable = {"XDG_CACHE_HOME": "/proc/nowhere"}
    usual = tmp_path / f"rocmtest-{os.getuid()}"
    assert cache_folder(unwritable) == usual
    usual.chmod(0o777)
    other = cache_folder(unwritable)
    assert other != usual and other.stat().st_mode & 0o777 == 0o700


def test_a_newer_or_damaged_stored_file_is_refused(tmp_path):
    path = tmp_path / "stored.json"
    write_versioned(path, 2, {"a": 1})
    assert read_versioned(path, 2) == {"a": 1}
    with pytest.raises(StoredFileError, match="upgrade"):
        read_versioned(path, 1)
    path.write_text("[1")
    with pytest.raises(StoredFileError, match="damaged"):
        read_versioned(path, 1)
