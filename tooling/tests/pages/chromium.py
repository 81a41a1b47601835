"""Starts the installed Chromium, for the selftests and for tooling/perf."""

import shutil

from selenium import webdriver

_FLAGS = (
    "--headless",
    "--no-sandbox",  # CI runs as root
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


def start_chromium():
    """The driver is named, since Selenium would otherwise download one."""
    if not (driver := shutil.which("chromedriver")):
        raise FileNotFoundError("chromedriver is not on PATH; ci/set-up installs it")
    options = webdriver.ChromeOptions()
    for flag in _FLAGS:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))
