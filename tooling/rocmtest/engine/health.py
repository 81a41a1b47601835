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
    """Empty if there is none. Raises ValueError if `named` cannot be split into words."""
    if named:
        return split_words(named)
    return [] if why_unusable(tree.root, _our_probe(tree)) else [str(_our_probe(tree))]


def why_no_probe(named: str | None, tree: Tree) -> str:
    """It is empty if there is a probe, or if the tree is not meant to have one."""
    is_expected = not named and tree.platform is not Platform.HOST and tree.manifest.is_file()
    return why_unusable(tree.root, _our_probe(tree)) if is_expected else ""


def _our_probe(tree: Tree) -> Path:
    return (tree.tests_dir if tree.installed else tree.root) / _PROBE_PROGRAM


def _warn(message: str) -> None:
    """Past the filters: one that makes errors of warnings would end the run from inside a hook."""
    warnings.showwarning(UserWarning(message), UserWarning, __file__, 0)


def sick_devices(
    probe: Sequence[str], platform: Platform, devices: Sequence[Device], sandbox: Sandbox
) -> dict[str, str]:
    """What is wrong with each device that the failed test in `sandbox` has left sick."""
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
