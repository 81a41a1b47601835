import os
from unittest.mock import Mock

import pytest

from rocmtest.config.rules import read_rules
from rocmtest.engine import pool as pools
from rocmtest.engine.backlog import Backlog, Job
from rocmtest.engine.devices import pool_devices
from rocmtest.engine.locks import Locks
from rocmtest.engine.pool import Pool
from rocmtest.errors import SchedulingError
from rocmtest.model import Needs
from rocmtest.system.gpu import Gpu, Platform


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[tests]]\ngpus = 1", "entry 1: match must be"),
        ("[[tests]]\nmatch = 'a'\ngpu = 1", "entry 1: gpu is not a known key"),
        ("[[test]]\nmatch = 'a'", "test is not a known key"),
        ("[[tests]]\nmatch = ''", "match must be"),
        ("[[tests]]\nmatch = 1", "match must be"),
        ("[[tests]]\nmatch = 'a'\ngpus = 0", "gpus is '0'; it must be"),
        ("[[tests]]\nmatch = 'a'\ntimeout = 0", "timeout must be"),
        ("[[tests]]\nmatch = 'a'\ntimeout = inf", "timeout is 'inf'; it must be"),
        ("[[tests]]\nmatch = 'a'\ngpus = true", "gpus must be"),
        ("[[tests]]\nmatch = 'a'\ntimeout = '5'", "timeout must be"),
        ("[[tests]]\nmatch = 'a'\nheavy = 'yes'", "heavy must be"),
        ("[tests]\nmatch = 'a'", "two pairs of brackets"),
        ("[[tests]]\nmatch = a", "line 2"),
    ],
)
def test_mistakes_in_the_config_file(tmp_path, text, message):
    (tmp_path / "rules").write_text(text)
    with pytest.raises(SchedulingError, match=message):
        read_rules(tmp_path / "rules")


def pool(folder, devices):
    return Pool(pool_devices([], devices), Locks(folder), slots=4, tests_per_gpu=1, heavy_slots=1)


def test_a_lease_that_cannot_be_completed_holds_nothing(tmp_path):
    ours, theirs = pool(tmp_path, "0,1"), pool(tmp_path, "0,1")
    held = theirs.acquire(Needs(gpus=1))
    assert ours.acquire(Needs(gpus=2)) is None
    theirs.release(held)
    assert theirs.acquire(Needs(gpus=2, exclusive=True))
    assert ours.acquire(Needs()) is None


def test_any_user_can_use_the_locks(tmp_path):
    Locks(tmp_path / "locks").take("gpu")
    assert (tmp_path / "locks").stat().st_mode & 0o7777 == 0o1777
    assert (tmp_path / "locks/gpu").stat().st_mode & 0o444 == 0o444


@pytest.mark.parametrize(("devices", "first"), [("0", 1), ("0,1,2,3", 0)])
def test_a_long_queue_for_a_scarce_device_goes_before_the_longest_test(tmp_path, devices, first):
    backlog, executor = Backlog(pool(tmp_path, devices)), Mock()
    for index, (gpus, seconds) in enumerate([(0, 5), (1, 2), (1, 2), (1, 2)]):
        backlog.add(Job("", index, executor, Needs(gpus), seconds, True, seconds, index))
    assert backlog.take()[0].test == first


@pytest.mark.parametrize(
    ("platform", "identity"), [(Platform.AMD, "bdf"), (Platform.NVIDIA, "uuid")]
)
def test_locks_follow_a_gpus_identity_and_not_its_index(tmp_path, platform, identity):
    def lease(index, name):
        devices = pool_devices([Gpu(platform, index, **{identity: name})], None)
        return Pool(devices, Locks(tmp_path), slots=1, tests_per_gpu=1, heavy_slots=1).acquire(
            Needs(gpus=1)
        )

    assert lease(0, "one")
    assert not lease(3, "one"), "the same GPU, as another container numbers it"
    assert lease(0, "other")


def test_jobs_on_separate_cores_do_not_share_heavy_slots(tmp_path, monkeypatch):
    def job_on(cores):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(cores))
        return Pool([], Locks(tmp_path), slots=4, tests_per_gpu=1, heavy_slots=1)

    heavy = Needs(heavy=True)
    assert job_on(range(4)).acquire(heavy) and job_on(range(4, 8)).acquire(heavy)
    assert not job_on(range(4)).acquire(heavy)


@pytest.mark.parametrize("needs", [Needs(gpus=2), Needs(exclusive=True)], ids=["two", "exclusive"])
def test_a_large_test_gets_its_turn_among_another_runs_short_ones(tmp_path, monkeypatch, needs):
    monkeypatch.setattr(pools, "PATIENCE_SECONDS", 0.0)
    ours, theirs = pool(tmp_path, "0,1"), pool(tmp_path, "0,1")
    # They replace one test at a time, so there is never a moment at which they run none.
    running = [theirs.acquire(Needs(gpus=1)), theirs.acquire(Needs(gpus=1))]
    for _ in range(5):
        if lease := ours.acquire(needs):
            break
        theirs.release(running.pop(0))
        running += filter(None, [theirs.acquire(Needs(gpus=1))])
    assert lease and not running
    ours.release(lease)
    assert theirs.acquire(Needs(gpus=1))


def test_two_runs_that_wait_for_everything_do_not_block_each_other(tmp_path, monkeypatch):
    monkeypatch.setattr(pools, "PATIENCE_SECONDS", 0.0)
    first, second, busy = (pool(tmp_path, "0,1") for _ in range(3))
    held = busy.acquire(Needs(gpus=1))
    assert not first.acquire(Needs(gpus=2)) and not second.acquire(Needs(gpus=2))
    assert busy.acquire(Needs()), "a test that needs no GPU is not held up"
    busy.release(held)
    assert not second.acquire(Needs(gpus=2))
    first.release(first.acquire(Needs(gpus=2)))
    assert second.acquire(Needs(gpus=2))
