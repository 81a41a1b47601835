import pytest

from traces.builders import write_run

TESTS = """
from rocprofiler_sdk.tests import rocprofv3

def test_json(json_data):
    assert json_data["rocprofiler-sdk-tool"].buffer_records.rocdecode_api[0].thread_id == 7

def test_csv(csv_data):
    assert csv_data[-1]["Function"] == "rocDecDecodeFrame"
    assert csv_data[0]["Start_Timestamp"] == "1000"

def test_perfetto(pftrace_data, json_data):
    rocprofv3.test_perfetto_data(pftrace_data, json_data, ("rocdecode_api",))

def test_otf2(otf2_data, json_data):
    rocprofv3.test_otf2_data(otf2_data, json_data, ("rocdecode_api",))
"""


@pytest.fixture
def run(pytester):
    pytester.makeconftest('pytest_plugins = ["rocmtest.plugin.traces"]')
    pytester.makepyfile(TESTS)
    # In a new process, because pandas cannot be imported twice in one.
    return lambda *options: pytester.runpytest_subprocess("--disable-plugin-autoload", *options)


def test_one_line_gives_the_options_and_fixtures(pytester, run):
    files = write_run(pytester.path)
    files["csv"].write_text(files["csv"].read_text().replace(",1000,", ',"1,000",'))
    options = [f"--{name}-input={files[name].name}" for name in ("json", "otf2", "csv")]
    result = run(*options, f"--pftrace-input={files['perfetto']}", "--require=traces")
    result.assert_outcomes(passed=4, warnings=0)


def test_missing_files_skip_unless_they_are_required(run):
    result = run("-rs")
    result.assert_outcomes(skipped=4)
    result.stdout.fnmatch_lines(["*rocdecode tracing unavailable: no file *out_results.otf2*"])
    run("--require", "traces").assert_outcomes(failed=4)


def test_an_empty_file_is_an_error_not_a_skip(pytester, run):
    (pytester.path / "empty.json").touch()
    result = run("--json-input=empty.json", "-k", "test_json")
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*empty.json: offset 0: the file is empty"])
