"""The first stage of a run: it finds the tree and the machine, and takes the output folder."""

from contextlib import ExitStack
from pathlib import Path

from rocmtest import process
from rocmtest.config.settings import Settings
from rocmtest.engine import debugger
from rocmtest.engine.runtime import overrule_the_drivers_runtime
from rocmtest.errors import RocmtestError, SettingError
from rocmtest.model import Needs, Run
from rocmtest.run.context import Context
from rocmtest.run.guarding import Watch
from rocmtest.run.options import Options
from rocmtest.run.output import claim, output_folder
from rocmtest.run.rerun_from import RerunFrom
from rocmtest.run.subject import find_machine, find_subject
from rocmtest.system.detect import Machine
from rocmtest.workspace.tree import with_rocm_of


def prepare_process() -> None:
    """Prepares a process that runs tests, so that it can clean up after them."""
    process.interrupt_on_termination()
    process.adopt_orphans()


def open_context(options: Options, resources: ExitStack, watch: Watch) -> Context:
    prepare_process()
    # These two are read first, so that a mistyped one does not cost the output folder's results.
    baseline, rerun = _baseline(options), RerunFrom(options) if options.rerun_from else None
    settings = Settings.read()
    subject, machine = find_subject(options, settings), Machine()
    settings = with_rocm_of(subject.tree, settings)
    if options.slurm is None:  # Otherwise other machines run the tests.
        subject, machine = find_machine(options, subject, settings)
    output = output_folder(options, lambda: subject.output_folder(settings))
    if options.runs_tests:
        output = claim(options, output, resources)
        watch.old_reports_are_gone()
    elif not options.collectonly:  # --setup-only needs folders of its own.
        from tempfile import TemporaryDirectory

        output = Path(resources.enter_context(TemporaryDirectory(prefix="rocmtest-")))
    context = Context(options, settings, subject, machine, output, resources, baseline, rerun)
    if options.slurm is None:
        _prepare_machine(context)
    return context


def _baseline(options: Options) -> Run | None:
    if not (options.compare_with and options.runs_tests):
        return None
    from rocmtest.distribute.joining import read_output

    try:
        return read_output(options.path(options.compare_with), as_baseline=True)
    except (RocmtestError, OSError) as error:
        raise SettingError(f"--compare-with: {error}") from error


def _prepare_machine(context: Context) -> None:
    """Finds out before the first test if the emulator, the GPUs or the tools cannot be used."""
    options = context.options
    overrule_the_drivers_runtime(context.settings)
    if options.emulate is not None or context.machine.emulator:
        from rocmtest.run import emulation

        context.notes += emulation.prepare(context)
    _ = context.wrapper, context.gpus
    _ = debugger.VARIABLE in context.settings.environ and context.debugger
    if options.debug_program and not context.debugger:
        raise SettingError("--debug needs rocgdb, cuda-gdb or gdb, and none of them was found")
    if options.runs_tests and (lease := context.pool.acquire(Needs())):
        context.pool.release(lease)
