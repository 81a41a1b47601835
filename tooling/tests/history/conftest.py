import itertools

import pytest

from rocmtest.config.settings import Settings
from rocmtest.history.records import Record, Scorecard, Series
from rocmtest.model import Outcome
from rocmtest.system.inventory import take_inventory


@pytest.fixture(scope="session")
def machine():
    return take_inventory(Settings.read({"PATH": ""}), ()).report()


@pytest.fixture
def make_run():
    """Each run is a day after the one before, and has one score for each name."""
    days = itertools.count(1)

    def make(score, status=Outcome.PASSED, names=("a",), hardware="gpu", software=()):
        day, scale = next(days), ("GB/s", "H") if score else ()
        samples = (score,) if score else ()
        records = tuple(
            Record(
                Series("t", name, "-n 1", hardware, *scale), "benchmark", status, "", score, samples
            )
            for name in names
        )
        return Scorecard(f"run{day}", day * 86400.0, "", dict(software), records)

    return make
