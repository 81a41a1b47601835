"""--tier, by CTest's labels."""

import pytest

from ctest.trees import ours, test, tree_of
from rocmtest.config.tiers import Tier
from support import rocmtest, write_files

LABELS = {
    "plain": "quick",
    "quickly": "quicker",
    "gfx11": "quick;ex_gpu_gfx11X",
    "gfx115": "quick;ex_gpu_gfx115X",
    "gfx1150": "quick;ex_gpu_gfx1150",
    "excluded": "quick;quick_exclude",
    "not_in_ci": "quick;quick_therock_ci_exclude",
    "longer": "standard;quick_exclude",
}


@pytest.fixture
def labelled(tmp_path):
    return tree_of(tmp_path / "ct", *(test(n, "true", LABELS=each) for n, each in LABELS.items()))


@pytest.mark.parametrize(
    ("arch", "chosen"),
    [
        ("", "plain"),
        ("gfx942", "plain"),
        ("gfx1150", "gfx1150"),
        ("gfx1151", "gfx115"),
        ("gfx1100", "gfx11"),
        ("gfx110X", "gfx11"),
    ],
)
def test_the_closest_architecture_label_is_needed(arch, chosen):
    labels = {name: each.split(";") for name, each in LABELS.items()}
    needed = Tier("quick", arch).labels_among({e for each in labels.values() for e in each})
    assert [name for name, each in labels.items() if needed.fit(each)] == [chosen]


def test_a_run_takes_the_family_and_lists_the_tiers(labelled):
    finished = ours(labelled, "--tier=quick", env={"AMDGPU_FAMILIES": "gfx1151"}, expect=0)
    assert list(finished.results) == ["gfx115"]
    assert "tier quick for gfx1151" in finished.stdout
    shown = rocmtest("run", "--ctest", labelled, "--tier=quik", cwd=labelled, expect=4).stdout
    assert "there is no tier 'quik'; the tiers are: quick, quicker, standard\n" in shown


def test_categories_choose_among_ctests_own_tests(labelled):
    categories = """
        test_categories:
          quick: {test_patterns: ["gfx11.?"], exclude: [gfx11]}
          standard: {test_labels: [quicker], exclude_linux: [gfx115]}
    """
    write_files(labelled.parent, {"tiers.yaml": categories})
    for tier, names in (("quick", {"gfx115"}), ("standard", {"gfx11", "quickly"})):
        assert set(ours(labelled, f"--tier={tier}", "--categories=tiers.yaml").results) == names
