"""The sustained load, built for the host platform with a fault that a variable turns on."""

from ctest.trees import results_in
from support import REPOSITORY, rocmtest, run

SOUND = "words[i] = step(word"
FAULTY = "words[i] = (i == 9999 && bad_device) + step(word"


def test_it_lasts_its_time_and_notices_one_wrong_word(tree, tmp_path):
    source, hip = (REPOSITORY / "suites/node/hipLoad.cpp").read_text(), REPOSITORY / "suites/hip"
    assert SOUND in source
    switch = "#include <cstdlib>\nbool bad_device = *getenv(\"ROCR_VISIBLE_DEVICES\") == '1';\n"
    (tmp_path / "load.cpp").write_text(switch + source.replace(SOUND, FAULTY))
    includes = [f"-I{hip}", *(f"-I{REPOSITORY}/tooling/include/{n}" for n in ("host", "helpers"))]
    (tree.tests_dir / "node").mkdir()
    sources = (tmp_path / "load.cpp", hip / "test_common.cpp")
    run("c++", "-std=c++17", *includes, *sources, "-pthread", "-o", tree.tests_dir / "node/hipLoad")
    words = ("node", "--each-gpu", "--gpu-pool=0,1", "--load-minutes=0.02", "--output-dir=out")
    rocmtest("run", *words, cwd=tmp_path, expect=1)
    results = results_in(tmp_path / "out")
    good, bad = (results[f"sustained_load@gpu{n}"] for n in (0, 1))
    assert good["outcome"] == "passed" and good["attempts"][0]["seconds"] >= 1.2
    assert "wrong_words.read()[0] is 1, expected 0" in bad["message"]
