"""Python programs, with each interpreter that the profiler has bindings for."""

import pytest

pytestmark = [pytest.mark.rocprofsys, pytest.mark.python, pytest.mark.python_versions]


@pytest.fixture
def check_calls(python_version, run_test, assert_regex, assert_perfetto, assert_timemory):
    def check(script, calls, **options):
        result = run_test("python", script, python_version=python_version, **options)
        expected = {"labels": list(calls), "counts": list(calls.values())}
        assert_regex(result)
        assert_perfetto(result, **expected)
        assert_timemory(result, "trip_count.json", "trip_count", **expected)
        return result

    return check


class TestPython:
    @pytest.mark.parametrize("annotated", [False, True], ids=["plain", "annotated"])
    def test_call_counts(self, annotated, check_calls, assert_perfetto):
        result = check_calls("call_tree.py", {"compute": 1, "fibonacci": 177}, annotated=annotated)
        lines = {"key_names": ["line"], "key_counts": None if annotated else [0]}
        assert_perfetto(result, "annotations", ["python"], **lines)

    @pytest.mark.parametrize(
        ("option", "function", "calls"),
        [
            ("--function-exclude", "fibonacci", {"compute": 1, "fibonacci": 0}),
            ("--function-restrict", "fibonacci", {"compute": 0, "fibonacci": 177}),
        ],
        ids=["exclude", "restrict"],
    )
    def test_chosen_functions(self, option, function, calls, check_calls):
        check_calls("call_tree.py", calls, profile_args=[option, f"^{function}$"])

    @pytest.mark.parametrize(
        ("label", "name", "count"),
        [
            ("file", "[fibonacci][call_tree.py]", 177),
            ("file line", "[compute][call_tree.py:8]", 1),
            ("args", "fibonacci(n=8)", 2),
        ],
        ids=["file", "line", "args"],
    )
    def test_labels(self, label, name, count, check_calls):
        check_calls("call_tree.py", {name: count}, profile_args=["--label", *label.split()])

    def test_a_program_that_profiles_itself(self, check_calls):
        check_calls("marked_calls.py", {"solve": 1, "sweep": 3, "relax": 3}, standalone=True)
