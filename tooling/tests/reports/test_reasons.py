"""The page says why a run did not pass, and the results how long a lost test ran."""

import re

import pytest

from rocmtest.reports.run_file import read_run

SUITE = """
    import pytest

    def test_skips(): pytest.skip("no fan")
    def test_fails(): assert 0
    def test_interrupts(): raise KeyboardInterrupt
    """


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["-k", "skips"], "every test was skipped, so nothing was checked"),
        (["-k", "nothing"], "no test was selected"),
        (["-x"], "-x stopped the run"),
        ([], "the run was interrupted"),
        (["-k", "interrupts"], "the run was interrupted"),
        (["-k", "skips", "--shard=2/2"], "no test was assigned to this shard"),
    ],
)
def test_the_reason(pytester, tree, arguments, reason):
    pytester.makepyfile(SUITE)
    plugins = ["--disable-plugin-autoload", "-p", "xdist", "-p", "rocmtest.plugin"]
    pytester.runpytest(*plugins, "--output-dir=out", *arguments, no_reraise_ctrlc=True)
    page = (pytester.path / "out/report.html").read_text()
    assert re.findall('"reason failed">(.*?)<', page) == [reason]
    assert ("Did not pass: shard 2 of 2</h1>" in page) == ("--shard=2/2" in arguments)


def test_a_worker_that_dies_in_a_fixture_leaves_an_attempt(pytester, run_suite):
    pytester.makepyfile(
        """
        import os, pathlib, time, pytest

        @pytest.fixture
        def dies_once():
            if not (died := pathlib.Path(__file__).with_name("died")).exists():
                died.touch()
                time.sleep(0.2)
                os._exit(1)

        @pytest.mark.gpu
        def test_it(dies_once): pass
        """
    )
    run_suite("-n", "1", "--reruns=1", "--gpu-pool=2", "--output-dir=out")
    (result,) = read_run(pytester.path / "out/results.json").results
    assert [(each.worker, each.devices) for each in result.attempts] == [
        ("gw0", ("2",)),
        ("gw1", ("2",)),
    ]
    assert result.flaky and result.attempts[0].seconds >= 0.2
