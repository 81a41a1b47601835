"""What `rocmtest init` writes, and which project a command is about."""

import json
from dataclasses import replace

import pytest
import yaml
from click.testing import CliRunner

from rocmtest.cli._commands import cli
from rocmtest.config.settings import Settings
from rocmtest.errors import RocmtestError
from rocmtest.workspace import sources
from rocmtest.workspace.project import MARKER, Project
from rocmtest.workspace.tree import Tree, find_under_test
from support import write_files


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def command(*words, expect=0):
    result = CliRunner().invoke(cli, words, catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return result.output


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("words", "name"),
    [(["a/b/Fast_FFT.2"], "Fast_FFT.2"), ([".Ça $va, (x)"], "Ca-va-x"), (["核", "--name=k"], "k")],
)
def test_names(here, words, name):
    command("init", *words)
    root = here / words[0]
    assert Project.around(root / "tests/hip") == Project(root, name)
    assert f"project({name} " in (root / "CMakeLists.txt").read_text()
    assert not any(b"@NAME@" in text for text in contents(root).values())
    assert yaml.safe_load((root / ".github/workflows/tests.yml").read_text())["jobs"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["核"], "choose another name with --name"),
        (["rocmtest"], "is taken"),
        (["a", "--name=rocprofiler-systems"], "is taken"),
        (["a", "--name=../b"], "cannot be a project's name"),
        (["a;b"], "whose path has ';'"),
        (["a*/b"], "whose path has '*'"),
        (["a]"], "bracket without its partner"),
        (["blocked/tests/a"], "tests exists and is not a folder"),
        (["blocked"], "tests exists and is not a folder"),
        (["done"], "is a project already"),
    ],
)
def test_a_refusal_writes_nothing(here, words, message):
    write_files(here, {"blocked/tests": "mine", f"done/{MARKER}": "mine"})
    before = set(here.rglob("*"))
    assert message in command("init", *words, expect=1)
    assert set(here.rglob("*")) == before


def test_an_empty_word_is_not_the_current_folder(here):
    assert "it is empty" in command("init", "", expect=2)
    assert not contents(here)


def test_a_project_that_was_moved_to_where_it_cannot_build(here, monkeypatch):
    command("init", "a")
    monkeypatch.chdir((here / "a").rename(here / "a`"))
    assert "whose path has '`'" in command("build", expect=1)


def test_no_file_is_overwritten(here):
    write_files(here, {"CMakeLists.txt": "mine", "tests/test_saxpy.py": "", ".gitignore": "x"})
    (here / "noxfile.py").symlink_to("gone")
    before = contents(here)
    shown = command("init", ".")
    assert contents(here).items() > before.items() and not (here / "gone").exists()
    assert shown.count("kept ") == 4 and "include(RocmTest)" in shown


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 2, "name": "a"}', "upgrade rocmtest"),
        ('{"format": 1, "name": "a;b"}', "cannot be a project's name"),
        ("[", "is damaged"),
    ],
)
def test_a_bad_marker(here, text, message):
    write_files(here, {MARKER: text})
    assert message in command("build", expect=1)


def test_a_build_folder_is_not_taken_for_other_sources(here):
    command("init", ".")
    assert "name another folder" in command("build", "--hit=tests/hip", expect=1)
    cache = f"CMAKE_PROJECT_NAME:STATIC=rocmtest\nCMAKE_HOME_DIRECTORY:INTERNAL={sources.ROOT}\n"
    write_files(here, {"build/CMakeCache.txt": cache})
    assert f"was made for {sources.ROOT}" in command("build", expect=1)


@pytest.mark.parametrize(
    ("value", "message"),
    [("adress", "unknown sanitizer 'adress'"), ("address,none", "or none alone")],
)
def test_bad_sanitizers(here, value, message):
    assert message in command("build", f"--sanitize={value}", expect=1)
    assert not (here / "build").exists()


def test_the_matrix_has_only_its_own_suites(here):
    command("init", ".")
    write_files(here, {"tests/rocfft.json": "{}"})
    shown = command("matrix", "--event=schedule", "--extended", "--benchmark-runs-on=b")
    jobs = {entry["job_name"] for entry in json.loads(shown)["include"]}
    assert jobs == {"suites", "rocfft_bench", "custom_bench"}


def test_a_checkout_inside_a_project_is_no_part_of_it(here, monkeypatch):
    Project(here, "outer").save()
    monkeypatch.setattr(sources, "ROOT", here / "vendor")
    assert Project.around(here / "src") and not Project.around(here / "vendor/suites")


def test_which_tree_is_tested(here, tree, monkeypatch):
    project, settings = Project(here / "mine", "mine"), Settings.read({})
    project.save()
    built = replace(tree, root=project.build_dir, name="mine", bundled=False)
    built.save()
    write_files(built.root, {"CMakeCache.txt": f"CMAKE_HOME_DIRECTORY:INTERNAL={project.root}"})
    assert find_under_test(settings, build_dir=built.root).project == project

    replace(built, root=here / "prefix", installed=True).save()
    with pytest.raises(RocmtestError, match=r"run .*/share/mine/tests/mine-tests\.pyz"):
        find_under_test(Settings.read({"ROCPROFSYS_INSTALL_DIR": str(here / "prefix")}))

    monkeypatch.chdir(project.root)
    assert find_under_test(settings).tree == built
    ours = find_under_test(settings, near=[tree.tests_dir / "rocprofsys-tests.pyz"])
    assert (ours.tree, ours.project) == (tree, None)
    assert find_under_test(settings, build_dir=tree.root).project is None


@pytest.mark.parametrize("more", ['"format": 1', '"format": 2, "rocm": null, "commit": "c"'])
def test_trees_of_earlier_releases(here, more):
    fields = '"installed": true, "platform": "amd", "platform_was_named": true, "bundled": true'
    manifest = f'{{{more}, {fields}, "archs": ["gfx90a"], "hit": ["directed_tests"]}}'
    write_files(here, {"share/rocprofiler-systems/tests/rocmtest.json": manifest})
    tree = Tree.at(here)
    assert (tree.archs, tree.programs) == (("gfx90a",), ())
    assert tree.tests_dir == here / "share/rocprofiler-systems/tests"


def test_what_is_shipped(here):
    project = Project(here, "mine")
    files = ["tests/a.bin", "tests/.secret", "tests/b/CMakeCache.txt", "tests/__pycache__/a", "c"]
    write_files(here, dict.fromkeys([*files, "rocmtest.toml"], ""))
    (here / "tests/loop").symlink_to(".")
    names = {path.name for path in project.shipped_files()}
    assert names == {MARKER, "rocmtest.toml", "a.bin"}
    (here / "tests/data").symlink_to("gone")
    with pytest.raises(RocmtestError, match="data is a broken link"):
        project.shipped_files()
