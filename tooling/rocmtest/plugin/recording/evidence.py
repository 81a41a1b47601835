"""What an attempt at a test of any kind leaves behind: its sandbox, and the facts for a report."""

from collections.abc import Mapping, Sequence

import pytest

from rocmtest.engine.headline import SECOND_RUN, headline_for
from rocmtest.engine.health import probe_command, sick_devices
from rocmtest.engine.pool import Lease
from rocmtest.engine.sandbox import Sandbox
from rocmtest.model import Ending, first_line
from rocmtest.plugin import debugging
from rocmtest.plugin.context import context_of
from rocmtest.plugin.leases import VARIABLES, variables_of
from rocmtest.plugin.output import folder_of
from rocmtest.plugin.recording.folding import OUTPUT_SECTION, REPEAT_SECTION, STACK_SECTION, Notes
from rocmtest.plugin.repeat import repeat_command
from rocmtest.plugin.wrappers import wrapper_of
from rocmtest.process import Finished
from rocmtest.process.replay import SCRIPT_NAME
from rocmtest.process.secrets import shell_words
from rocmtest.process.this_system import Stop


def new_sandbox(
    item: pytest.Item,
    attempt: int,
    lease: Lease,
    environ: Mapping[str, str],
    timeout: float | None,
    stop: Stop | None = None,
    place: str = "",
) -> Sandbox:
    """A rerun leaves the failed attempt's folder alone."""
    option = item.config.option
    place = place or folder_of(item) + (f".attempt{attempt}" if attempt > 1 else "")
    place += f".round{lease.round}" if lease.round > 1 else ""
    scale, runtime = option.timeout_scale, context_of(item.config).runtime
    sandbox = Sandbox(
        place, environ, timeout=timeout, timeout_scale=scale, stop=stop, runtime=runtime
    )
    sandbox.wrapper, sandbox.overrides = wrapper_of(item), item.stash.get(VARIABLES, {})
    sandbox.variables |= variables_of(item.config, lease)
    sandbox.gpu_count = len(lease.devices)
    sandbox.gpu_labels = [device.label for device in lease.devices]
    debugging.watch(item, sandbox)
    if option.monochrome:
        sandbox.variables["ROCPROFSYS_MONOCHROME"] = "ON"
    return sandbox


def endings_of(sandbox: Sandbox) -> tuple[Ending, ...]:
    return tuple(
        Ending(f.program, f.exit_code, f.signal, f.timed_out, f.seconds, f.timeout)
        for f in sandbox.finished
    )


def output_of(config: pytest.Config, sandbox: Sandbox) -> str:
    return sandbox.transcript(context_of(config).settings.environ)


def examine_failure(
    item: pytest.Item,
    sandbox: Sandbox,
    lease: Lease,
    reason: str,
    *,
    show_output: bool = True,
    after: Sequence[str] = (),
) -> tuple[Notes, list[tuple[str, str]]]:
    """The notes and the sections for its report. Devices that it may have harmed are probed."""
    config, context = item.config, context_of(item.config)
    notes = Notes(repeat=repeat_command(config, item.path, item.nodeid, after))
    sections, advice = [], notes["repeat"]
    if sick := probe_devices(config, sandbox, lease):
        notes["retired"] = sick
    if culprit := next((each for each in reversed(sandbox.finished) if not each.ok), None):
        notes.update(_cause(config, sandbox, culprit, first_line(reason), can_run=not sick))
        # The crash's second run may have harmed a device that the first did not.
        if SECOND_RUN in culprit.stack and (sick := probe_devices(config, sandbox, lease)):
            notes["retired"] = sick
    if "stack" in notes:
        sections.append((STACK_SECTION, notes["stack"]))
    if sandbox.finished:
        notes["output"] = output_of(config, sandbox)
        if show_output and not config.option.show_output:
            sections.insert(0, (OUTPUT_SECTION, notes["output"]))
        try:
            script = sandbox.write_repeat_script(context.settings.environ)
            advice = f"without pytest: {shell_words([str(script)], {})}\n{advice}"
        except (OSError, ValueError) as error:  # a full disk may be why the test failed
            advice = f"{SCRIPT_NAME} could not be written: {error}\n{advice}"
    return notes, [*sections, (REPEAT_SECTION, advice)]


def _cause(
    config: pytest.Config, sandbox: Sandbox, culprit: Finished, said: str, *, can_run: bool
) -> Notes:
    if can_run and (stacks := debugging.stacks_of(config)):
        stacks.add_to_crash(sandbox, culprit)
    notes = Notes(stack=culprit.stack) if culprit.stack else Notes()
    is_last = culprit is sandbox.finished[-1] or culprit.ending in said
    if is_last and culprit.log.path.is_file() and (headline := headline_for(culprit, said)):
        notes["headline"] = headline
    return notes


def is_folder_kept(config: pytest.Config, lease: Lease) -> bool:
    """That of a test which did not fail."""
    return context_of(config).settings.keep_test_output and lease.round == 1


def probe_devices(config: pytest.Config, sandbox: Sandbox, lease: Lease) -> dict[str, str]:
    """What is wrong with each device that a crash or a hang in this sandbox has left sick."""
    tree = context_of(config).tree
    probe = probe_command(config.option.gpu_probe, tree) if lease.devices else []
    return sick_devices(probe, tree.platform, lease.devices, sandbox)
