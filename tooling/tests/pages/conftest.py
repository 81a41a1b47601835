import shutil

import pytest


@pytest.fixture(scope="session")
def _chromium():
    pytest.importorskip("selenium")
    if not shutil.which("chromedriver"):
        pytest.skip("chromedriver is not on PATH")
    from pages.chromium import start_chromium

    with start_chromium() as driver:
        yield driver


@pytest.fixture(params=["PHONE", "DESKTOP"])
def width(request, _chromium):
    from pages import reader

    return getattr(reader, request.param)


@pytest.fixture
def page(_chromium):
    """A test fails if its pages raise an error or break their content policy."""
    from pages.reader import Reader

    yield Reader(_chromium)
    assert [e["message"] for e in _chromium.get_log("browser") if e["source"] != "network"] == []
