"""Which tests are the profiler's own, and the short names by which they know one another."""

import re

import pytest

#: Set on each test under a conftest.py that imports `rocmtest.plugin.rocprofsys`.
UPSTREAM = pytest.StashKey[bool]()


def is_upstream(item: pytest.Item) -> bool:
    return UPSTREAM in item.stash


def short_name(item: pytest.Item) -> str:
    """`TestFork::test_child[sys_run]` is `fork-child-sys-run`."""
    named, owner = item.get_closest_marker("class_name"), item.getparent(pytest.Class)
    group = named.args[0] if named and named.args else owner and owner.name.removeprefix("Test")
    words = re.findall(r"(?:[^\W_]|\.)+", f"{group or ''} {item.name.removeprefix('test')}")
    return "-".join(words).lower()
