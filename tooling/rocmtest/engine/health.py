"""After a GPU test crashes or hangs, asks whether its devices still work."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from rocmtest import process
from rocmtest.engine.devices import Device, confining_variables
from rocmtest.engine.sandbox import Sandbox
from rocmtest.process.conventions import split_words
from rocmtest.system.gpu import Platform
from rocmtest.workspace.outdated import why_unusable
from rocmtest.workspace.tree import Tree

_PROBE_SECONDS = 60.0
_PROBE_PROGRAM = "rocmtest-gpu-probe"


def probe_command(named: str | None, tree: Tree) -> list[str]:
    """Returns the probe's command, if there is one. Raises ValueError if it cannot be split."""
    if named:
        return split_words(named)
    return [] if why_unusable(tree.root, _our_probe(tree)) else [str(_our_probe(tree))]


def why_no_probe(named: str | None, tree: Tree) -> str:
    """Returns why the tree's own probe cannot be used, if the tree should have one."""
    is_expected = not named and tree.platform is not Platform.HOST and tree.manifest.is_file()
    return why_unusable(tree.root, _our_probe(tree)) if is_expected else ""


def _our_probe(tree: Tree) -> Path:
    return (tree.tests_dir if tree.installed else tree.root) / _PROBE_PROGRAM


def _warn(message: str) -> None:
    """Shows a warning without Python's filters, which could turn it into an error in a hook."""
    warnings.showwarning(UserWarning(message), UserWarning, __file__, 0)


def sick_devices(
    probe: Sequence[str], platform: Platform, devices: Sequence[Device], sandbox: Sandbox
) -> dict[str, str]:
    """Probes the devices after a failed test, and returns the fault of each sick one."""
    if not probe:
        return {}
    sick = {}
    for device in devices:
        try:
            aside = sandbox.aside(f"probe-{device.label}", _PROBE_SECONDS)
            aside.variables |= confining_variables(platform, [device])
            finished = aside.run(probe)
        except (process.CannotStart, OSError) as error:
            _warn(f"GPU {device.label} could not be probed: {error}")
            continue
        if not finished.ok:
            said = " ".join(finished.log.excerpt().split())[-200:]
            sick[device.label] = f"the probe {finished.ending}{said and f': {said}'}"
    return sick
