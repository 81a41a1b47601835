"""`rocmtest accept-node`."""

from collections.abc import Sequence

import click

from rocmtest.cli._entry_point import EntryPoint
from rocmtest.cli.run import run
from rocmtest.model import ExitStatus
from rocmtest.process.conventions import require_linux
from rocmtest.system.node_check import ALLOW_UNREAD_COUNTERS, ALLOW_UNREAD_LOG

#: These tests are about ROCm's libraries and profilers, and would take hours on every device.
_NOT_OF_THE_NODE = (
    *("rocprofsys/", "rocprofv3/", "functional/test_functional.py::miopen_driver_conv::"),
    *(
        f"benchmarks/test_benchmarks.py::{tool}::"
        for tool in ("rocblas", "hipblaslt", "rocfft", "rocrand", "rocsolver", "rccl")
    ),
)


@click.command("accept-node", context_settings={"ignore_unknown_options": True})
@click.option(
    "--expect-gpus",
    metavar="GPUS",
    help="Fail unless the machine has exactly these GPUs, such as 8xgfx942.",
)
@click.option(
    "--minutes",
    default="5",
    metavar="N",
    help="Keep each GPU under load for N minutes. [default: 5]",
)
@click.option("--emulate", metavar="ARCH[:COUNT]", help="Run on emulated GPUs, such as gfx942:2.")
@click.option(
    ALLOW_UNREAD_COUNTERS,
    is_flag=True,
    help="Accept the machine even if its error counters cannot be read.",
)
@click.option(
    ALLOW_UNREAD_LOG, is_flag=True, help="Accept the machine even if its kernel log cannot be read."
)
@click.argument("run_args", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def command(
    context: click.Context,
    expect_gpus: str | None,
    minutes: str,
    emulate: str | None,
    allow_unread_counters: bool,
    allow_unread_kernel_log: bool,
    run_args: Sequence[str],
) -> None:
    """Test every GPU of this machine, and every link between two.

    It accepts all options of `rocmtest run`. -m restricts the tests further.
    """
    require_linux("accept-node, which needs the built suites,")
    run_args, marks = list(run_args), "gpu"
    while "-m" in run_args[:-1]:  # pytest obeys only the last -m, so the two are joined.
        at = run_args.index("-m")
        marks = f"gpu and ({run_args[at + 1]})" if run_args[at + 1] else "gpu"
        del run_args[at : at + 2]
    words = ["--each-gpu", "--extended", "-m", marks, f"--load-minutes={minutes}"]
    words += ["--require=hardware"] if emulate is None else [f"--emulate={emulate}"]
    words += [] if expect_gpus is None else [f"--expect-gpus={expect_gpus}"]
    words += [ALLOW_UNREAD_COUNTERS] if allow_unread_counters else []
    words += [ALLOW_UNREAD_LOG] if allow_unread_kernel_log else []
    words += [f"--deselect={prefix}" for prefix in _NOT_OF_THE_NODE]
    status = run([*words, *run_args], context.obj or EntryPoint())
    if status == ExitStatus.FAILED:  # pytest's last line may count only passes.
        click.echo("The node is not accepted; the reasons are above")
    context.exit(status)
