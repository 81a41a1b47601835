"""Makes the sandbox for an attempt at a test, and gathers what the report needs from it."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from rocmtest.engine.debugger import Debugger, own_environment
from rocmtest.engine.devices import confining_variables
from rocmtest.engine.health import probe_command, sick_devices
from rocmtest.engine.pool import Lease
from rocmtest.engine.sandbox import Sandbox
from rocmtest.model import CRASH, TIMEOUT, Ending, Outcome, Verdict, first_line
from rocmtest.process.this_system import Stop
from rocmtest.run.context import Context
from rocmtest.run.tests import Observation, Order, filled_in
from rocmtest.workspace.host_programs import is_built_for_host


def new_sandbox(
    context: Context, order: Order, environ: Mapping[str, str], stop: Stop | None = None
) -> Sandbox:
    options, policy, devices = context.options, order.test.policy, order.lease.devices
    sandbox = Sandbox(
        order.folder,
        environ,
        timeout=policy.timeout,
        timeout_scale=options.timeout_scale,
        stop=stop,
        runtime=context.runtime,
    )
    sandbox.wrapper = (*policy.wrapper, *context.wrapper)
    if policy.env:
        labels = [each.label for each in devices]
        sandbox.overrides = filled_in(policy.env, order.lease.slots[0], labels)
    if devices:
        sandbox.variables |= confining_variables(context.tree.platform, devices)
        sandbox.gpu_labels = [each.label for each in devices]
    sandbox.allotted = order.lease.allotted
    if options.monochrome:
        sandbox.variables["ROCPROFSYS_MONOCHROME"] = "ON"
    sandbox.at_timeout = functools.partial(_stacks_of_hang, context)
    if policy.in_debugger and context.debugger:
        sandbox.attended = functools.partial(_open_in, context.debugger)
    return sandbox


def verdict_in_debugger(sandbox: Sandbox) -> Verdict | None:
    if sandbox.attended and sandbox.finished:
        return Verdict(Outcome.SKIPPED, "it ran in the debugger, which gives no verdict")
    return None


def with_programs(
    context: Context, order: Order, sandbox: Sandbox, seen: Observation
) -> Observation:
    """Adds how the test's programs ended, and whether they can have used its GPUs."""
    ran, folder = sandbox.finished, sandbox.path if sandbox.has_folder else None
    if not ran:
        return seen._replace(folder=folder)
    seen = seen._replace(
        folder=folder,
        ending=seen.ending or (TIMEOUT if ran[-1].timed_out else CRASH if ran[-1].crashed else ""),
        endings=tuple(
            Ending(f.program, f.exit_code, f.signal, f.timed_out, f.seconds, f.timeout) for f in ran
        ),
        output=sandbox.transcript(context.settings.environ) if context.options.show_output else "",
    )
    return gpu_use_in(context, order.lease, sandbox)(seen)


def gpu_use_in(
    context: Context, lease: Lease, sandbox: Sandbox
) -> Callable[[Observation], Observation]:
    """Returns a function that marks an observation if the test cannot have used its GPUs."""
    if not (lease.devices and context.gpus.gpus):
        return lambda seen: seen
    if sandbox.hid_its_gpus:  # The test chose that itself, so --require does not fail it.
        return lambda seen: seen._replace(could_use_gpu=False)
    words = (
        os.path.join(each.cwd or "", word) for each in sandbox.finished for word in each.command
    )
    on_cpu = next((word for word in words if is_built_for_host(word, sandbox.environ)), None)

    def without_a_gpu(seen: Observation) -> Observation:
        if seen.verdict.outcome is Outcome.PASSED:
            cause = f"{on_cpu} is built for host, so its kernels ran on the CPU"
            seen = seen._replace(verdict=replace(seen.verdict, missing="gpu", reason=cause))
        return seen._replace(could_use_gpu=False)

    return without_a_gpu if on_cpu else lambda seen: seen


def with_diagnosis(
    context: Context, order: Order, sandbox: Sandbox, seen: Observation
) -> tuple[Observation, str]:
    """Adds what explains a failure. Also returns the cause, if the verdict does not give that."""
    from rocmtest.engine.headline import SECOND_RUN, headline_for
    from rocmtest.process.replay import SCRIPT_NAME, transcript
    from rocmtest.process.secrets import shell_words

    if not sandbox.finished:
        return seen, ""
    sick, headline, said = probe_devices(context, sandbox, order.lease), "", seen.verdict.reason
    if culprit := next((each for each in reversed(sandbox.finished) if not each.ok), None):
        if not sick and context.stacks:
            context.stacks.add_to_crash(sandbox, culprit)
            # The second run may have harmed a GPU that the first did not.
            if SECOND_RUN in culprit.stack:
                sick = probe_devices(context, sandbox, order.lease)
        is_last = culprit is sandbox.finished[-1] or culprit.ending in first_line(said)
        if is_last and not seen.verdict.is_order_dependent and culprit.log.path.is_file():
            headline = headline_for(culprit, first_line(said)) or ""
    environ = context.settings.environ
    try:
        script = f"without rocmtest: {shell_words([str(sandbox.write_repeat_script(environ))], {})}"
    except (OSError, ValueError) as error:  # A full disk may be why the test failed.
        script = f"{SCRIPT_NAME} could not be written: {error}"
    stack = culprit.stack if culprit else ""
    output = transcript(sandbox.finished, environ, headline or first_line(said))
    return seen._replace(sick=sick, stack=stack, output=output, script=script), headline


def is_folder_kept(context: Context, order: Order) -> bool:
    """Says whether the folder of a test that did not fail is kept."""
    return context.settings.keep_test_output and order.round == 1


def probe_devices(context: Context, sandbox: Sandbox, lease: Lease) -> dict[str, str]:
    """Checks the leased GPUs after a crash or a hang. Returns the fault of each sick one."""
    has_crashed = lease.devices and any(finished.crashed for finished in sandbox.finished)
    return sick_among(context, sandbox, lease) if has_crashed else {}


def sick_among(context: Context, sandbox: Sandbox, lease: Lease) -> dict[str, str]:
    probe = probe_command(context.options.gpu_probe, context.tree)
    return sick_devices(probe, context.tree.platform, lease.devices, sandbox)


def _stacks_of_hang(context: Context, sandbox: Sandbox, processes: Sequence[int]) -> str:
    return context.stacks.of_hang(sandbox, processes) if context.stacks else ""


def _open_in(debugger: Debugger, command: Sequence[str], cwd: str, env: Mapping[str, str]) -> int:
    from rocmtest.process.linux.foreground import run_in_foreground

    print(f"\nOpening {command[0]} in {debugger.name}; `run` starts it.", flush=True)
    return run_in_foreground(debugger.for_a_person(command, env, cwd), cwd, own_environment(env))
