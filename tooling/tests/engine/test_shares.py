"""Tests that share devices and other resources, on a clock of our own."""

import itertools
import random
from collections import Counter
from fractions import Fraction

import pytest

from rocmtest.engine.backlog import Backlog, Capacity, Job
from rocmtest.engine.devices import Device
from rocmtest.engine.locks import Locks
from rocmtest.engine.packing import pack
from rocmtest.engine.pool import Pool
from rocmtest.model import Needs
from rocmtest.model.resources import ResourceFile, Supply, Want, bytes_in

GIB = 1 << 30
EXECUTOR = Capacity()


def pool_of(folder, memories, slots=64, tests_per_gpu=1):
    devices = [Device(str(n), str(n), f"gpu-{n}", size) for n, size in enumerate(memories)]
    return Pool(devices, Locks(folder), slots=slots, tests_per_gpu=tests_per_gpu, heavy_slots=1)


def play(pool, tests, after_each_start=lambda leases: None):
    """Each test is its needs and its seconds. Returns their leases, and when the last ended."""
    backlog, running, leases, now = Backlog(pool), [], [], 0
    for position, (needs, seconds) in enumerate(tests):
        backlog.add(Job("", None, EXECUTOR, needs, seconds, True, seconds, position))
    while backlog or running:
        while taken := backlog.take():
            running.append((now + taken[0].seconds, taken[1]))
            leases.append(taken[1])
            after_each_start([lease for _, lease in running])
        assert running, "a test waits though nothing runs"
        now, lease = running.pop(min(range(len(running)), key=lambda index: running[index][0]))
        pool.release(lease)
    return leases, now


def random_file(chance, labels):
    def slots_of(ids):
        return {id_: chance.choice([0, 1, 3, 7, 100, 100]) for id_ in ids if chance.random() < 0.9}

    devices = {kind: slots_of(labels) for kind in ("gpus", "gfx942")}
    return ResourceFile("file", Supply(devices, {"ports": slots_of("abc")}))


def random_needs(chance, files, labels):
    memory = chance.choice([0, 0, GIB, 3 * GIB, 8 * GIB])
    if chance.random() < 0.4:
        gpus = chance.randint(0, min(len(labels), 2))
        pinned = tuple(chance.sample(labels, gpus)) if chance.random() < 0.2 else ()
        return Needs(gpus, devices=pinned, gpu_memory=memory if gpus else 0)
    wants = tuple(
        Want(group, kind, chance.choice([0, 1, 1, 2, 25, 60, 100]), kind != "ports")
        for group in range(chance.randint(1, 3))
        for kind in chance.choices(["gpus", "gfx942", "ports"], k=chance.randint(1, 2))
    )
    gpus = min(sum(want.is_gpu for want in wants), len(labels))
    return Needs(
        gpus, gpu_memory=memory * bool(gpus), wants=wants, resource_file=chance.choice(files)
    )


def use_of(lease):
    """The part of each thing that it uses, by what it is told and not by the pool's books."""
    needs, parts = lease.needs, Counter()
    for want, id_, is_device in lease.allotted or ():
        supply = needs.resource_file.supply
        name = lease.devices[int(id_)].label if is_device else id_
        total = (supply.devices if is_device else supply.others)[want.type][name]
        parts[name if is_device else (needs.resource_file, name), want.type] += (
            want.slots and Fraction(want.slots, total)
        )
    for device in lease.devices:
        if needs.gpu_memory and device.memory:
            parts[device.label, "memory"] = Fraction(needs.gpu_memory, device.memory)
        elif not needs.wants:
            parts[device.label, "all"] = 1
    return {name: max(v for (k, _), v in parts.items() if k == name) for name, _ in parts}


@pytest.mark.parametrize("seed", range(60))
def test_nothing_is_ever_overfull_and_every_test_gets_its_turn(tmp_path, seed):
    chance = random.Random(seed)
    memories = chance.choices([0, 8 * GIB, 9 * GIB, 24 * GIB], k=chance.randint(1, 5))
    pool = pool_of(tmp_path, memories, slots=chance.choice([2, 8, 64]))
    labels = [device.label for device in pool.devices]
    files = [random_file(chance, labels) for _ in range(2)]
    tests = [(random_needs(chance, files, labels), chance.randint(1, 9)) for _ in range(50)]

    def check(leases):
        total = sum((Counter(use_of(lease)) for lease in leases), Counter())
        assert max(total.values(), default=0) <= 1

    leases, _ = play(pool, tests, check)
    assert len(leases) == len(tests)
    for lease in (lease for lease in leases if not lease.refusal):
        assert tuple(each.want for each in lease.allotted or ()) == lease.needs.wants
        assert lease.needs.wants or len(lease.devices) == lease.needs.gpus
    assert pool_of(tmp_path, memories).acquire(Needs(len(memories), exclusive=True)).devices


@pytest.mark.parametrize("seed", range(10))
def test_packing_finds_a_fit_whenever_there_is_one(seed):
    chance = random.Random(seed)
    for _ in range(50):
        room = {name: chance.randint(0, 9) for name in "abc"}
        sizes = chance.choices(range(7), k=chance.randint(1, 5))

        def fits(names, room=room, sizes=sizes):
            pairs = list(zip(names, sizes, strict=True))
            return all(sum(s for n, s in pairs if n == name) <= room[name] for name in room)

        chosen = pack(sizes, room)
        assert (
            fits(chosen)
            if chosen
            else not any(map(fits, itertools.product(room, repeat=len(sizes))))
        )


def test_thousands_of_groups_are_packed():
    assert Counter(pack([1] * 3000, {"a": 1000, "b": 2000})) == {"a": 1000, "b": 2000}


@pytest.mark.parametrize("slots", [3, 7, 100])
def test_a_device_takes_exactly_as_many_as_it_has_slots(tmp_path, slots):
    file, pool = ResourceFile("", Supply({"gpus": {"0": slots}}, {})), pool_of(tmp_path, [0], 200)
    needs = Needs(1, wants=(Want(0, "gpus", 1, True),), resource_file=file)
    assert len(list(iter(lambda: pool.acquire(needs), None))) == slots == pool.capacity(needs)


SMALL, LARGE = Needs(1, gpu_memory=2 * GIB), Needs(1)


@pytest.mark.parametrize(
    ("tests", "seconds"),
    [
        ([(SMALL, 1)] * 30 + [(LARGE, 2)], 5),
        ([(SMALL, 1)] * 3 + [(SMALL, 3)] * 3 + [(LARGE, 2)] * 3, 5),
        ([(LARGE, 1)] * 4 + [(SMALL, 6)] * 2, 6),
    ],
    ids=["large ones first", "small ones fill the gaps", "long small ones stay together"],
)
def test_the_order_keeps_devices_full(tmp_path, tests, seconds):
    assert play(pool_of(tmp_path, [8 * GIB] * 2), tests)[1] == seconds


def test_small_tests_spread_if_no_larger_one_waits(tmp_path):
    leases, _ = play(pool_of(tmp_path, [8 * GIB] * 3), [(SMALL, 1)] * 3)
    assert len({lease.devices for lease in leases}) == 3


def test_a_shared_device_is_kept_from_other_runs_until_its_last_test_ends(tmp_path):
    ours, theirs = (pool_of(tmp_path, [8 * GIB]) for _ in range(2))
    first, second = ours.acquire(SMALL), ours.acquire(SMALL)
    ours.release(first)
    assert not theirs.acquire(SMALL)
    ours.release(second)
    assert theirs.acquire(SMALL)


def test_devices_can_be_held_apart_from_a_tests_other_needs(tmp_path):
    pool = pool_of(tmp_path, [8 * GIB], slots=1)
    needs = Needs(1, heavy=True, locks=("a",), gpu_memory=5 * GIB)
    held = pool.acquire(needs.of_devices())
    assert held.devices and not held.slots
    assert pool_of(tmp_path, []).acquire(Needs()) and pool.capacity(needs.of_devices()) == 1
    rest = pool.acquire(needs.without_devices())
    assert rest.slots and not rest.devices
    pool.release(rest._replace(devices=held.devices))
    assert not pool.acquire(needs)
    pool.release(held)
    assert pool.acquire(needs).devices


@pytest.mark.parametrize(
    ("text", "count"), [("4GiB", 4 * GIB), (" 1.5 gb", 1_500_000_000), ("512MiB", GIB // 2)]
)
def test_amounts_of_memory(text, count):
    assert bytes_in(text) == count


@pytest.mark.parametrize("text", [4, "4", "4G", "0GiB", "-1GiB", "1,5GB", "50%", None])
def test_an_unclear_amount_is_refused(text):
    with pytest.raises(ValueError, match="4GiB"):
        bytes_in(text)
