"""Our own HIP benchmarks, built for the host platform."""

import shutil

from support import REPOSITORY, run, write_files

FAULTS = ("out[i] = a[i] + 3 * b[i];", "out[i] = a[i] + (i == 7 && count == 99 ? 2 : 3) * b[i];")


def test_they_give_scores_and_notice_a_wrong_result(extended, tree, here):
    source = (REPOSITORY / "suites/benchmarks/hipBenchmarks.cpp").read_text()
    assert FAULTS[0] in source
    (here / "b.cpp").write_text(source.replace(*FAULTS).replace("seconds(250)", "seconds(1)"))
    hip = REPOSITORY / "suites/hip"
    includes = [f"-I{hip}", *(f"-I{REPOSITORY}/tooling/include/{n}" for n in ("host", "helpers"))]
    run("c++", "-std=c++17", *includes, "b.cpp", hip / "test_common.cpp", "-pthread")
    (tree.tests_dir / "benchmarks").mkdir()
    shutil.move("a.out", tree.tests_dir / "benchmarks/hipBenchmarks")

    result = extended("hip")
    result.assert_outcomes(passed=6)
    flags = {name: record["flag"] for name, record in result.records.items() if record["score"]}
    assert flags.pop("launch_latency") == "L" and list(flags.values()) == ["H"] * 5

    write_files(here, {"config.yml": "Config:", "hip.json": '{"host": {"memory_bandwidth": 99}}'})
    assert "element 7 of 99" in extended("hip").records["memory_bandwidth"]["reason"]
