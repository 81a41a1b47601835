"""What does not count as having checked something, and what is cut to size."""

import pytest

from ctest.trees import test, tree_of
from endings.live import stored

HEAD = "import subprocess, pytest\n@pytest.fixture\ndef broken(): raise OSError('no')\n"


@pytest.fixture
def run(pytester, run_suite):
    def run(source, *arguments):
        pytester.makepyfile(test_it=HEAD + source)
        finished = run_suite("--output-dir=out", *arguments)
        finished.stored = stored(pytester.path / "out")
        return finished

    return run


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("(run_program): run_program(['/no/such/program'])", 5),
        ("(run_program): run_program(['sh', '-c', 'no-such-program'])", 5),
        ("(): subprocess.run(['/no/such/program'])", 5),
        ("(): subprocess.run('no-such-program', shell=True, check=True)", 5),
        ("(broken): pass", 5),
        ("(run_program, subtests):\n with subtests.test(): run_program(['/no/such/program'])", 5),
        ("(run_program): run_program(['false'])", 0),
        ("(): subprocess.run(['false'], check=True)", 0),
        ("(): open('/no/such/file')", 0),
    ],
)
def test_a_python_xfail_counts_only_if_it_started(run, body, status):
    finished = run(f"@pytest.mark.xfail\ndef test_it{body}")
    assert finished.ret == status
    assert ("did not even start" in finished.stdout.str()) == bool(status)


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        ("add_test(it /no/such/program)\n", 5),
        (test("it", "no-such-program"), 5),
        (test("it", "false", REQUIRED_FILES="absent"), 5),
        (test("it", "false"), 0),
    ],
)
def test_a_native_xfail_counts_only_if_it_started(pytester, run, lines, status):
    tree_of(pytester.path / "ct", lines)
    pytester.makeconftest("def pytest_itemcollected(item): item.add_marker('xfail')")
    anchor = "from rocmtest.plugin.native import NativeTests\nall = NativeTests('ctest')"
    assert run(anchor, "test_it.py", "--ctest=ct", "-k", "test_it.py").ret == status


def test_a_rule_that_fits_no_test_is_named(pytester, run):
    rules = "[[tests]]\nmatch = 'test_b'\nheavy = true\n[[tests]]\nmatch = 'typo'\nheavy = true"
    (pytester.path / "rocmtest.toml").write_text(rules)
    finished = run("def test_a(): pass\ndef test_b(): pass", "-k", "test_a")
    (warning,) = finished.stored["warnings"]
    assert warning.startswith('match = "typo" in ') and warning in finished.stdout.str()
    assert "typo" in (pytester.path / "out/report.html").read_text()


@pytest.mark.parametrize("workers", [[], ["-n", "2"]], ids=["serial", "xdist"])
def test_what_python_prints_and_raises_is_cut_to_size(pytester, run, workers):
    source = """
LONG = "first" + "x" * 3_000_000 + "last"
def test_prints(): print(LONG); assert 0
def test_raises(): raise ValueError(LONG)
def test_skips(): pytest.skip(LONG)
def test_checks(subtests):
    with subtests.test(): print(LONG); raise ValueError(LONG)
"""
    pytester.makepyfile(test_module="print('x' * 3_000_000); raise ValueError('y' * 3_000_000)")
    finished, out = run(source, "--continue-on-collection-errors", *workers), pytester.path / "out"
    sizes = {path.name: path.stat().st_size for path in out.iterdir()}
    assert finished.ret == 1 and max(sizes.values()) < 1_000_000, sizes
    (result,) = (r for r in finished.stored["results"] if r["id"].endswith("test_prints"))
    whole = result["details"].partition("all of it is in ")[2].partition(" ...]")[0]
    assert "first" in result["details"] and "last" in result["details"]
    assert len((pytester.path / whole).read_text()) == 3_000_010
