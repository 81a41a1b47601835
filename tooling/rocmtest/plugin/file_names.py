"""Lets pytest and xdist handle names that are not UTF-8, which Python stores with surrogates."""

from typing import Any

import pytest

from rocmtest.plugin import internals, xdist_internals


def pytest_sessionstart(session: pytest.Session) -> None:
    if cache := getattr(session.config, "cache", None):
        internals.let_cache_hold_surrogates(cache)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_newgateway(gateway: Any) -> None:
    xdist_internals.let_gateway_carry_surrogates(gateway)
