"""Finds the pytest plugins that a suite needs, and whose absence pytest would not notice.

An unknown fixture or flag is an error, but an unknown marker or setting merely has no effect.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata

#: This maps the registered name of each plugin to its package, its marker and its setting.
_KNOWN = {
    "timeout": ("pytest-timeout", "timeout", "timeout"),
    "repeat": ("pytest-repeat", "repeat", None),
    "pytest_order": ("pytest-order", "order", None),
    "dependency": ("pytest-dependency", "dependency", "automark_dependency"),
    "pytest_forked": ("pytest-forked", "forked", None),
    "env": ("pytest-env", None, "env"),
    "asyncio": ("pytest-asyncio", "asyncio", "asyncio_mode"),
}
#: The .pyz includes these plugins.
_BUNDLED = ("xdist", "xdist.looponfail", "rerunfailures")


def installed_plugins() -> dict[str, str]:
    """Maps the name of each installed plugin to its package."""
    points = metadata.entry_points(group="pytest11")
    return {each.name: each.dist.name for each in points if each.dist and each.name not in _BUNDLED}


def plugins_used_by(texts: Sequence[str], ini: str) -> dict[str, str]:
    """A marker that the suite declares itself counts only if this Python has a plugin for it."""
    everything, here = "\n".join(texts), installed_plugins()
    markers = set(re.findall(r"\bmark\.(\w+)", everything))
    declared = set(
        re.findall(r"""(?m)(?:^\s+|["']|markers\s*=\s*)(\w+)(?:\(.*\))?: """, everything)
    )
    # In a suite that is written for rocmtest, `timeout` is our own marker.
    declared |= {"timeout"} if re.search(r"\b(from|import) rocmtest\b", everything) else set()
    section = re.search(r"(?ms)^\[(?:tool[.:])?pytest[\w.]*\]\s*$(.*?)(?=^\[|\Z)", ini)
    settings = set(re.findall(r"(?m)^(?:ini_options\.)?(\w+)\s*=", section[1] if section else ""))
    plugins = {name: (package, name, name) for name, package in here.items()} | _KNOWN
    return {
        name: package
        for name, (package, marker, setting) in plugins.items()
        if setting in settings or (marker in markers and (name in here or marker not in declared))
    }


def missing_plugins(needed: Mapping[str, str], arguments: Sequence[str]) -> Iterator[str]:
    """Yields the needed plugins that this Python lacks and that the user has not turned off."""
    here = installed_plugins() if needed else {}
    turned_off = {word.partition("no:")[2] for word in arguments}
    for name, package in needed.items():
        if not (name in here or package in here.values() or name in turned_off):
            yield name
