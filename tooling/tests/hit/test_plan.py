"""From annotated files to the list of tests."""

import json

import pytest

from rocmtest.kinds.hit.plan import plan
from rocmtest.kinds.hit.scan import HitError, Root, scan
from rocmtest.kinds.hit.selection import Selection
from support import rocmtest, write_files


@pytest.fixture
def planned(tmp_path):
    def make(files, platform="amd", **options):
        write_files(tmp_path, {name: text.encode() for name, text in files.items()})
        return plan(scan([Root("t", tmp_path)]), Selection.of(platform, **options))

    return make


def names(result):
    return [test.name.removeprefix("t/").removesuffix(".tst") for test in result.tests]


def test_names_arguments_and_order(planned):
    result = planned(
        {
            "a/z.cpp": " * TEST: %t",
            "b.v2.cpp": " * RUN_NAMED: %t w*h -N 1\n * RUN: %t name   --in=%s %q\n",
        }
    )
    assert [(test.name, test.executable, test.args, test.line) for test in result.tests] == [
        ("t/b.v2name--in=b.v2.cpp%q.tst", "t/b.v2", ["name", "--in=b.v2.cpp", "%q"], 2),
        ("t/w*h.tst", "t/b.v2", ["-N", "1"], 1),
        ("t/a/z.tst", "t/a/z", [], 1),
    ]


@pytest.mark.parametrize(
    "text",
    [
        " * RUN: %t 1 2\r\n",
        "/* HIT_START\r * RUN: %t 1 2\r */",
        "\ufeff * RUN: %t 1 2",
        "\t*\tRUN:\t%t\t1 \t2 ",
        "    *  RUN:%t 1 2",
        "/* RUN: %t 1 2 */",
        " * RUN: %t\u00a01 2",
    ],
)
def test_other_spellings_read_like_the_clean_form(planned, text):
    assert [test.args for test in planned({"a.cpp": text}).tests] == [["1", "2"]]


@pytest.mark.parametrize("line", [" * XXRUN: %t", " * // RUN: %t", "// * RUN: %t", "// RUN: %t"])
def test_a_disabled_directive_stays_disabled(planned, line):
    assert names(planned({"a.cpp": f"{line} off\n * RUN: %t on"})) == ["aon"]


@pytest.mark.parametrize(
    ("clauses", "excluded_on"),
    [
        ("EXCLUDE_HIP_PLATFORM", ""),
        ("EXCLUDE_HIP_PLATFORM all", "amd nvidia host hcc rocclr nvcc"),
        ("EXCLUDE_HIP_PLATFORM host", "host"),
        ("EXCLUDE_HIP_PLATFORM hcc nvcc", "amd nvidia hcc nvcc"),
        ("EXCLUDE_HIP_PLATFORM rocclr", "amd rocclr"),
        ("EXCLUDE_HIP_PLATFORM amd nvcc", "amd nvcc"),
        ("EXCLUDE_HIP_RUNTIME ROCclr", "amd rocclr"),
        ("EXCLUDE_HIP_RUNTIME HCC EXCLUDE_HIP_COMPILER hcc", "hcc"),
        ("EXCLUDE_HIP_RUNTIME HCC EXCLUDE_HIP_COMPILER clang", ""),
        ("EXCLUDE_HIP_LIB_TYPE shared", "amd nvidia hcc rocclr nvcc"),
    ],
)
def test_exclusions(planned, clauses, excluded_on):
    platforms = ["amd", "nvidia", "host", "hcc", "rocclr", "nvcc"]
    files = {"a.cpp": f" * TEST: %t {clauses}"}
    assert [name for name in platforms if not planned(files, name).tests] == excluded_on.split()


def test_first_dialect_files_keep_their_meaning_in_a_newer_tree(planned):
    files = {
        "new.cpp": " * TEST: %t EXCLUDE_HIP_PLATFORM amd",
        "old.cpp": " * RUN: %t EXCLUDE_HIP_PLATFORM nvcc",
    }
    assert names(planned(files, "nvidia")) == ["new"]


def test_an_excluded_build_takes_its_tests_unless_another_makes_the_program(planned):
    text = " * TEST: %t\n * BUILD: %t %s EXCLUDE_HIP_PLATFORM amd\n"
    assert names(planned({"a.cpp": text})) == []
    assert names(planned({"a.cpp": text + " * BUILD_CMD: %t %cc %s -o %T/other"})) == []
    assert names(planned({"a.cpp": text + " * BUILD: %t %s"})) == ["a"]


@pytest.mark.parametrize(
    ("platform", "compile_with", "link_with"),
    [
        ("amd", "all amd clang", "l"),
        ("hcc", "all amd", "l"),
        ("nvidia", "all nv", "nv l"),
        ("host", "all", "l"),
    ],
)
def test_options_by_platform(planned, platform, compile_with, link_with):
    line = "LINK_OPTIONS l NVCC_OPTIONS nv CLANG_OPTIONS clang HCC_OPTIONS amd HIPCC_OPTIONS all"
    (target,) = planned({"a.cpp": f" * BUILD: %t %s {line}"}, platform).targets
    assert Selection.of(platform).compile_options(target.directive) == compile_with.split()
    assert Selection.of(platform).link_options(target.directive) == link_with.split()


def test_build_folders_and_looping_links_are_not_scanned(planned, tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    files = {"a.cpp": " * RUN: %t", "build/CMakeCache.txt": "", "build/a.cpp": " * RUN: %t"}
    assert names(planned(files)) == ["a"]


def test_a_tree_without_directives_is_an_error(planned):
    with pytest.raises(HitError, match="has a HIT directive"):
        planned({"a.cpp": "int main() {}"})


def test_the_list_command(tmp_path):
    write_files(tmp_path, {"src/a.cpp": b"\n * TEST: %t -N 1", "performance/p.c": b" * TEST: %t"})
    listed = rocmtest(
        "hit", "list", "src", "performance", "mine=src", "--platform=amd", "--json", cwd=tmp_path
    )
    tests = json.loads(listed.stdout[: listed.stdout.rindex("}") + 1])["tests"]
    assert [(test["name"], test["args"], test["performance"]) for test in tests] == [
        ("directed_tests/a-N1.tst", ["-N", "1"], False),
        ("performance_tests/p.tst", [], True),
        ("mine/a-N1.tst", ["-N", "1"], False),
    ]
    assert (
        f"a-N1.tst  {tmp_path}/src/a.cpp:2"
        in rocmtest("hit", "list", tmp_path / "src", "--platform=host").stdout
    )
    assert (
        "unknown runtime"
        in rocmtest("hit", "list", tmp_path, "--platform=amd", "--runtime=x", expect=1).stdout
    )


# The lines that show only an accident of the original, as docs/reference/hit.md lists them.
WE_ALSO_RUN = {
    "run": {"queue/dormant--belongs-to-a-later-dialect"},
    "test-hcc": {"scale--belongs-to-the-first-dialect"},
    "test-amd": {
        "module/loose.v2--two-leading-spaces",
        "module/loose.v2--two-spaces-after-the-star",
    },
}


def test_the_originals_lists(corpus):
    goldens = sorted((corpus / "hit/golden").glob("*.json"))
    assert len(goldens) == 8
    for path in goldens:
        golden = json.loads(path.read_text())
        folder = golden["roots"]["directed_tests"]
        files = scan([Root("directed_tests", corpus / "hit" / folder)])
        selection = Selection.of(golden["platform"], lib_type=golden["lib_type"])
        ours = {
            test.name: [test.executable, " ", *test.args] for test in plan(files, selection).tests
        }
        theirs = {test["name"]: test["command"] for test in golden["tests"]}
        theirs.pop("directed_tests/fill--last-value-wins.tst", None)
        for name in WE_ALSO_RUN[folder]:
            del ours[f"directed_tests/{name}.tst"]
        assert list(ours.items()) == list(theirs.items()), path.name
