"""The stages of a run before its first test, in their order, and the header that they give."""

from typing import Any

import pytest

from rocmtest import process
from rocmtest.engine import debugger
from rocmtest.engine.runtime import overrule_the_drivers_runtime
from rocmtest.errors import RocmtestError
from rocmtest.plugin import (
    context,
    debugging,
    emulation,
    extended,
    leases,
    native,
    options,
    output,
    results,
    selection,
    wrappers,
)
from rocmtest.plugin.choosing import each_gpu, paths, rerun_from, rules, tiers
from rocmtest.plugin.durations import known_durations
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.header import header
from rocmtest.plugin.internals import is_worker
from rocmtest.plugin.parallel import worker
from rocmtest.plugin.recording.node import NodeWatch
from rocmtest.process.secrets import shell_words


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    options.declare_markers(config)
    options.refuse_what_needs_linux(config)
    options.apply_modes(config)
    options.check_values(config)
    if config.option.rocmtest_therock:
        tiers.take_job_from_therock(config)
    paths.resolve_arguments(config)
    each_gpu.take_devices_from_ids(config)
    extended.decide_whether_wanted(config)
    if config.option.rocmtest_rerun_from and not is_worker(config):
        rerun_from.read_tests(config)  # before this run removes old reports
    worker.take_selection_from_controller(config)
    if options.runs_tests(config) and not is_worker(config):
        results.start_recording(config)


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    process.interrupt_on_termination()
    process.adopt_orphans()
    try:
        overrule_the_drivers_runtime(context.context_of(config).settings)
        output.open_output(config)
        emulation.prepare(config)
        wrappers.wrapper_for_all(config)
        gpu_support_of(config)
        if debugger.VARIABLE in context.context_of(config).settings.environ:
            debugging.debugger_of(config)
        if config.option.rocmtest_each_gpu:
            each_gpu.check_options(config)
        if recorder := results.recorder_of(config):
            recorder.node = NodeWatch(config)
        rules.rules_of(config)
        tiers.tier_of(config)
        selection.read_criteria(config)
        leases.try_lock_folder(config)
        if config.option.durations_file:
            known_durations(config)
        if not worker.has_only_python_tests(config):
            native.open_kinds(config)
            extended.prepare(config)
    except RocmtestError as error:
        raise pytest.UsageError(str(error)) from error


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> bool | None:
    return True if session.config.option.rocmtest_show_config_only else None


def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    if (
        session.config.option.rocmtest_show_config_only
        and exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED
    ):
        session.exitstatus = pytest.ExitCode.OK


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    found = context.context_of(node.config)
    context.send_to_worker(node, "context", (found.subject, found.machine))
    context.send_to_worker(node, "output", output.output_root(node.config))


def pytest_report_header(config: pytest.Config) -> list[str]:
    support, wrapper = gpu_support_of(config), wrappers.wrapper_for_all(config)
    faults = recorder.node.known_faults if (recorder := results.recorder_of(config)) else []
    return [
        *header(config),
        f"{'GPU' if support.gpus else 'no GPU is tested'}: {support.description}",
        *(f"this run will not pass: {fault}" for fault in faults),
        *emulation.header(config),
        *([f"wrapper: {shell_words(wrapper, {})}"] if wrapper else []),
        *tiers.header(config),
        *selection.header(config),
        f"output: {output.output_root(config)}",
    ]
