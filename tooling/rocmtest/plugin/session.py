"""Calls the stages of the run from pytest's hooks."""

from collections.abc import Generator
from typing import Any

import pytest

from rocmtest.plugin import display, internals, paths, xdist_internals
from rocmtest.plugin.context import context_of, from_controller, refusing, send_to_worker, state_of
from rocmtest.plugin.observer import Observer
from rocmtest.plugin.parallel.relay import Relay, Sender
from rocmtest.plugin.parallel.worker import takes_orders
from rocmtest.run.output import ConsoleCopy
from rocmtest.run.stages import Stages


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    option = config.option
    if option.rocmtest_slurm is None or not state_of(config).options.runs_tests:
        return None
    from rocmtest.run.slurm import run_on_slurm

    with refusing():
        return run_on_slurm(context_of(config))


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if not config.option.help:
        with refusing():
            paths.resolve_arguments(config)


def pytest_plugin_registered(plugin: Any, plugin_name: str) -> None:
    """Removes xdist's controller, unless it must stay in charge."""
    if plugin_name != "dsession":
        return
    from xdist.workermanage import parse_tx_spec_config

    config, specs = plugin.config, parse_tx_spec_config(plugin.config)
    state, mode = state_of(config), config.option.dist
    if state.options.is_repeating and mode != "load":
        raise pytest.UsageError(f"--repeat and --repeat-for do not work with --dist {mode}")
    is_own, state.scope_of = xdist_internals.users_scheduler(config, plugin.log)
    # Other machines cannot use this one's leases, and `each` runs every test in every worker. In
    # those cases xdist stays in charge, and each worker is a serial run of the tests that it is
    # sent.
    if mode != "each" and set(specs) == {"popen"} and (state.scope_of or not is_own):
        state.options.slots = len(specs)
        state.options.has_own_order |= is_own or mode not in ("load", "worksteal")
        config.pluginmanager.unregister(plugin)
        if config.pluginmanager.has_plugin("terminaldistreporter"):
            config.pluginmanager.unregister(name="terminaldistreporter")
    else:
        state.view.stop_hiding()  # xdist's own workers inherit this process's variables.


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    state, context = state_of(config), context_of(config)
    options = context.options
    if config.pluginmanager.has_plugin("tmpdir") and not config.option.basetemp:
        # xdist asks for pytest's temporary folder, which would stay behind in /tmp.
        internals.put_temporary_folders_in(config, context.output / ".pytest-tmp")
    if takes_orders(config):
        return
    with refusing():
        copy = ConsoleCopy(options, context.output, state.resources)
        stages = state.stages = Stages(context, state.watch, getattr(config, "cache", None))
    observer, state.publish = Observer(session, stages.publish), stages.publish
    config.pluginmanager.register(observer, Observer.NAME)
    if options.is_worker:
        options.folder_suffix = from_controller(config, "folder_suffix") or ""
        config.pluginmanager.register(Sender(config, stages))
        if stages.extended:
            stages.extended.use_baselines(from_controller(config, "baselines"))
    elif options.runs_tests:
        display.open_console(config, stages, copy, observer.take_failed_reports)
        if config.pluginmanager.has_plugin("dsession"):
            config.pluginmanager.register(Relay(stages))


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    context, stages = context_of(node.config), state_of(node.config).stages
    known = context.subject, context.machine, context.output, context.gpus, context.rerun
    send_to_worker(node, "context", known)
    if node.gateway.spec.popen:
        send_to_worker(node, "environ", dict(context.settings.environ))
    if node.config.option.dist == "each":
        send_to_worker(node, "folder_suffix", f".{node.gateway.id}")
    if stages and stages.extended:
        send_to_worker(node, "baselines", stages.extended.baselines)


def pytest_report_header(config: pytest.Config) -> list[str]:
    stages = state_of(config).stages
    return stages.header() if stages else []


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> bool | None:
    return True if state_of(session.config).options.show_config_only else None


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> Generator[None]:
    """Writes the reports, even if another hook, such as xdist's slow one, is interrupted."""
    config, state = session.config, state_of(session.config)
    try:
        yield
    except KeyboardInterrupt:
        session.exitstatus = pytest.ExitCode.INTERRUPTED
    if state.options.show_config_only and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = pytest.ExitCode.OK
    if state.stages and state.options.keeps_records:
        observer = config.pluginmanager.get_plugin(Observer.NAME)
        assert isinstance(observer, Observer)
        run = state.stages.conclude(session.exitstatus, observer.interruption)
        session.exitstatus = run.exit_status


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(config: pytest.Config) -> Generator[None]:
    """Writes our summary after all of pytest's own."""
    state = state_of(config)
    is_wanted = state.stages and state.options.keeps_records
    if is_wanted and (state.options.is_repeating or state.options.each_gpu):
        display.keep_one_report_each(config)
    yield
    if is_wanted and state.stages:
        screen = display.PytestScreen(config)
        for line in state.stages.summary(every_cause=False):
            screen.write(*line)
