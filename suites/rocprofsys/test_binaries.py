"""The command lines of the five tools."""

import json
import re
from xml.etree import ElementTree

import pytest

pytestmark = [pytest.mark.rocprofsys, pytest.mark.rocprof_binary]

TOOLS = [f"rocprof-sys-{name}" for name in ("instrument", "run", "sample", "causal", "avail")]


def in_order(*texts):
    return "(?s)" + ".*".join(map(re.escape, texts))


def help_page(tool, *groups):
    return [in_order(f"[{tool}] Usage:", *(f"[{group} OPTIONS]" for group in groups))]


@pytest.mark.parametrize("tool", TOOLS)
class TestEveryTool:
    def test_version(self, tool, run_test, assert_regex, rocprof_config):
        result = run_test("baseline", tool, ["--version"])
        assert_regex(result, pass_regex=[re.escape(f"{tool} v{rocprof_config.version}")])

    def test_unknown_option(self, tool, run_test, assert_regex):
        # Without `--`, the launchers take every word for the command to run.
        command = [] if tool.endswith("avail") else ["--", "true"]
        result = run_test("baseline", tool, ["--no-such-option", *command], fail_on_pass=True)
        assert_regex(result, pass_regex=[r"(?i)unrecognized .*no-such-option"])


class TestRocprofilerSystemsInstrument:
    @pytest.fixture
    def instrument(self, run_test):
        return lambda *arguments: run_test("baseline", "rocprof-sys-instrument", arguments)

    def test_help(self, instrument, assert_regex):
        groups = "DEBUG", "MODE", "LIBRARY", "SYMBOL SELECTION", "RUNTIME", "GRANULARITY", "DYNINST"
        assert_regex(instrument("--help"), pass_regex=help_page("rocprof-sys-instrument", *groups))

    def test_simulate_lists_functions(
        self, instrument, workloads, assert_regex, assert_file_exists
    ):
        result = instrument(
            *("--simulate", "--print-format", "json", "txt", "xml", "-v", 2, "--all-functions"),
            *("-i", 0, "-o", "unwritten.inst", "--", workloads.program("call-tree")),
        )
        assert_regex(result)
        folder = result.output_dir / "instrumentation"
        names = ("available", "excluded", "instrumented", "overlapping")
        assert_file_exists([folder / f"{n}.{end}" for n in names for end in ("json", "txt", "xml")])
        assert "fibonacci" in (folder / "instrumented.txt").read_text()
        assert not (result.output_dir / "unwritten.inst").exists()

    def test_library_switches_to_rewriting(self, instrument, rocprof_config, assert_regex):
        library = rocprof_config.lib_dir / "librocprof-sys-user.so"
        result = instrument("--print-available", "functions", "-v", 2, "--", library)
        refusal = "Runtime instrumentation is not possible!", "Switching to binary rewrite mode"
        assert_regex(result, pass_regex=[in_order(*refusal), "rocprofsys_user_push_region"])

    def test_library_by_bare_name(self, instrument, assert_regex, assert_file_exists):
        result = instrument(
            *("--print-available", "functions", "-v", 2),
            *("-o", "rewritten/user.so", "--", "librocprof-sys-user.so"),
        )
        assert_regex(result, pass_regex=["rocprofsys_user_push_region"])
        assert_file_exists(result.output_dir / "rewritten/user.so")

    def test_log_file(self, instrument, workloads, assert_regex, assert_file_exists):
        result = instrument(
            *("--print-instrumented", "functions", "-v", 1, "--log-file", "user.log"),
            *("-o", "call-tree.inst", "--", workloads.program("call-tree")),
        )
        assert_regex(result)
        assert_file_exists(result.output_dir / "instrumentation/user.log")


# A name, the arguments, what must be printed and what must not.
LISTINGS = [
    (
        "help",
        "--help",
        help_page("rocprof-sys-avail", "DEBUG", "INFO", "FILTER", "COLUMN", "DISPLAY", "OUTPUT"),
        [],
    ),
    ("all", "--all", [in_order("wall_clock", "ROCPROFSYS_TRACE")], []),
    ("expanded_keys", "--all --expand-keys", ["ROCPROFSYS_OUTPUT_PATH"], ["%[a-zA-Z_]%"]),
    (
        "csv",
        "--all --csv --csv-separator #",
        [
            in_order(
                "COMPONENT#AVAILABLE#", "ENVIRONMENT VARIABLE#VALUE#", "HARDWARE COUNTER#DEVICE#"
            )
        ],
        [],
    ),
    ("one_component", "-r wall_clock -C --available", [r"\| +wall_clock +\|"], ["peak_rss"]),
    (
        "own_settings",
        "--categories settings::rocprofsys --brief",
        ["ROCPROFSYS_OUTPUT_PREFIX"],
        ["ROCPROFSYS_PRECISION"],
    ),
    (
        "timemory_settings",
        "--categories settings::timemory --brief --advanced",
        ["ROCPROFSYS_PRECISION"],
        ["ROCPROFSYS_OUTPUT_FILE"],
    ),
    (
        "negated_filters",
        "-R rocprofsys ~timemory -r _P ~PERFETTO ~PROCESS_SAMPLING ~KOKKOSP ~PAGE"
        " --csv --brief --advanced",
        [in_order("ROCPROFSYS_THREAD_POOL_SIZE", "ROCPROFSYS_USE_PID")],
        [r"ROCPROFSYS_TRACE\b", "PERFETTO"],
    ),
    ("keys", "--list-keys --expand-keys", [in_order("%argv%", "%argv_hash%")], []),
    (
        "keys_in_markdown",
        "--list-keys --expand-keys --markdown",
        [in_order("`%argv%`", "`%argv_hash%`")],
        [],
    ),
    (
        "categories",
        "--list-categories",
        [in_order("component::", "hw_counters::", "settings::")],
        [],
    ),
    (
        "core_settings",
        "-c core",
        [in_order("_CONFIG_FILE", "_ENABLED", "_SUPPRESS_CONFIG", "_SUPPRESS_PARSING", "_VERBOSE")],
        [],
    ),
]


class TestRocprofilerSystemsAvail:
    @pytest.mark.parametrize(
        ("arguments", "wanted", "unwanted"),
        [pytest.param(*row, id=name) for name, *row in LISTINGS],
    )
    def test_listing(self, arguments, wanted, unwanted, run_test, assert_regex):
        result = run_test("baseline", "rocprof-sys-avail", arguments.split())
        assert_regex(result, pass_regex=wanted, fail_regex=unwanted)

    def test_listing_into_a_file(self, run_test, assert_regex):
        arguments = ["--all", "--available", "--alphabetical", "--debug", "--output", "all.log"]
        result = run_test("baseline", "rocprof-sys-avail", arguments)
        assert_regex(result)
        assert "wall_clock" in (result.output_dir / "all.log").read_text()

    @pytest.mark.parametrize(
        ("format", "word", "suffix", "parse"),
        [
            pytest.param("txt", "text", "cfg", str, id="txt"),
            pytest.param("json", "JSON", "json", json.loads, id="json"),
            pytest.param("xml", "XML", "xml", ElementTree.fromstring, id="xml"),
        ],
    )
    def test_generated_config_has_the_environment(
        self, format, word, suffix, parse, run_test, assert_regex
    ):
        result = run_test(
            "baseline",
            "rocprof-sys-avail",
            ["-G", "made", "-F", format, "--force"],
            env={"ROCPROFSYS_OUTPUT_PREFIX": "altered-prefix"},
        )
        assert_regex(result, pass_regex=[f"Outputting {word} configuration file"])
        text = (result.output_dir / f"made.{suffix}").read_text()
        parse(text)
        assert "altered-prefix" in text

    def test_generates_three_formats_at_once(self, run_test, assert_regex, assert_file_exists):
        arguments = ["-G", "made.cfg", "-F", "txt", "json", "xml", "--force"]
        result = run_test(
            "baseline", "rocprof-sys-avail", [*arguments, "--all", "-c", "rocprofsys"]
        )
        words = ("JSON", "XML", "text")
        assert_regex(result, pass_regex=[f"Outputting {word} configuration file" for word in words])
        assert_file_exists([result.output_dir / f"made.{end}" for end in ("cfg", "json", "xml")])


MANY_OPTIONS = """
    --monochrome --debug=false -v 1 --ci --dl-verbose 0 --perfetto-annotations
    -c empty.cfg -o results run- --trace --profile --sample cputime realtime --host
    --wait 0 --duration 600 --exclude kokkosp --use-mpip false
    --trace-thread-locks false --trace-thread-join --thread-pool-size 1 --num-threads-hint 2
    --trace-file chosen.proto --trace-buffer-size 10240 --trace-fill-policy ring_buffer
    --trace-wait 0 --trace-duration 600 --trace-clock-id monotonic
    --profile-format json text --process-freq 20 --process-wait 0 --process-duration 600
    --cpus 0 --sampling-freq 100 --sampling-wait 0.01 --sampling-duration 600
    --sampling-keep-internal true --timemory-components wall_clock peak_rss
    --use-pid false --time-output false --use-temporary-files --perfetto-backend inprocess
"""


class TestRocprofilerSystemsRun:
    def test_help(self, run_test, assert_regex):
        result = run_test("baseline", "rocprof-sys-run", ["--help"])
        assert_regex(result, pass_regex=help_page("rocprof-sys-run", "DEBUG", "GENERAL", "TRACING"))

    def test_many_options(
        self, run_test, test_output_dir, assert_regex, assert_perfetto, assert_timemory
    ):
        (test_output_dir / "empty.cfg").touch()
        result = run_test("sys_run", "call-tree", [10, 200], sysrun_args=MANY_OPTIONS.split())
        assert_regex(result)
        assert_perfetto(result, file_name="results/run-chosen.proto", labels=["call-tree"])
        samples = {"categories": ["timer_sampling"], "labels": ["stay_busy"]}
        assert_perfetto(result, "samples", file_name="results/run-chosen.proto", **samples)
        assert_timemory(result, "results/run-peak_rss.json", "peak_rss", labels=["call-tree"])
