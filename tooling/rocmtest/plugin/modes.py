"""`--ci-mode`, `--monochrome`, and the `disable` marker that CI mode brings into force."""

import pytest


def disabled_checks(item: pytest.Item) -> set[str]:
    """The names in the test's `disable` markers, if those are in force."""
    if not item.config.option.ci_mode or item.config.option.allow_disabled:
        return set()
    return {name for mark in item.iter_markers("disable") for name in mark.args or ("all",)}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rocmtest")
    for flag, text in {
        "--ci-mode": "obey `disable` markers, and imply -v --tb=short -rs --show-config "
        "--show-output-on-subtest-fail --output-log=none",
        "--allow-disabled": "in CI mode, run what `disable` markers switch off",
        "--monochrome": "no colour, and ROCPROFSYS_MONOCHROME=ON for the programs run",
    }.items():
        group.addoption(flag, action="store_true", help=text)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "disable(name): in CI mode, drop this check, or 'all'")
    config.addinivalue_line("markers", "slow: takes much longer than most tests")
    option = config.option
    if option.monochrome:
        option.color = "no"
    if option.ci_mode:
        option.show_config = option.show_output_on_subtest_fail = True
        option.output_log = option.output_log or "none"
        option.verbose = option.verbose or 1
        option.tbstyle = "short" if option.tbstyle == "auto" else option.tbstyle
        option.reportchars += "s"


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if dropped := {item for item in items if "all" in disabled_checks(item)}:
        config.hook.pytest_deselected(items=[item for item in items if item in dropped])
        items[:] = [item for item in items if item not in dropped]
