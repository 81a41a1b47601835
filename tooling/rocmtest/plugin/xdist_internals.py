"""Our uses of private parts of xdist and execnet. `pyproject.toml` has an upper bound on both."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import pytest

from rocmtest.process.resident import Resident

_FOR_SURROGATES = """
from execnet.gateway_base import Unserializer, _Serializer, opcode

def save(self, text):
    self._write_byte_sequence(text.encode("utf-8", "surrogatepass"))

def load(self):
    self.stack.append(self._read_byte_string().decode("utf-8", "surrogatepass"))

_Serializer._write_unicode_string, Unserializer.num2func[opcode.PY3STRING] = save, load
"""
_TO_PREPARE = """
import sys
sys.path[:] = {path!a}
from rocmtest.run.python.inside import prepare
prepare(*{arguments!a})
"""


def let_gateway_carry_surrogates(gateway: Any) -> None:
    """Patches both ends. The code is sent as source, since the worker cannot import ours yet."""
    if gateway.spec.popen and not gateway.spec.python:  # Other gateways cannot import execnet.
        exec(_FOR_SURROGATES, {})
        gateway.remote_exec(_FOR_SURROGATES).waitclose()


def users_scheduler(config: pytest.Config, log: Any) -> tuple[bool, Callable[[str], str] | None]:
    """Returns whether the user has a scheduler, and its function for grouping tests, if any."""
    hooks = config.hook.pytest_xdist_make_scheduler
    theirs = [each.plugin for each in hooks.get_hookimpls() if each.plugin_name == "dsession"]
    made = config.pluginmanager.subset_hook_caller(hooks.name, theirs)(config=config, log=log)
    return made is not None, getattr(made, "_split_scope", None)


def worker_command() -> list[str]:
    from execnet import XSpec, gateway_io

    return gateway_io.popen_args(XSpec("popen"))


def node_manager(config: pytest.Config, count: int) -> Any:
    from xdist.workermanage import NodeManager

    nodes = NodeManager(config, ["popen"] * count)
    config.hook.pytest_xdist_setupnodes(config=config, specs=nodes.specs)
    # pytest-cov has taken a run without -n for one without workers.
    coverage = getattr(config.pluginmanager.get_plugin("_cov"), "cov_controller", None)
    if coverage and not hasattr(coverage, "configure_node"):
        coverage.__class__ = sys.modules[coverage.__module__].DistMaster
        coverage.cov._warn_no_data = coverage.cov._warn_unimported_source = False
    return nodes


def gateway_to(resident: Resident, name: str, nodes: Any, arguments: tuple[object, ...]) -> Any:
    """Connects execnet to a worker that we have started. `arguments` are for `inside.prepare`.

    execnet itself would set the variables after the start, which is too late for the loader.
    """
    from execnet import XSpec, gateway_base, gateway_bootstrap

    spec = XSpec(f"execmodel=main_thread_only//popen//id={name}")
    pipes: Any = gateway_base.Popen2IO(resident.stdin, resident.stdout, nodes.group.execmodel)
    pipes.wait = pipes.kill = lambda: None  # The run waits for the process, and kills it.
    gateway = gateway_bootstrap.bootstrap(pipes, spec)
    nodes.group._register(gateway)
    gateway.remote_exec(_TO_PREPARE.format(path=sys.path, arguments=arguments)).waitclose()
    return gateway


def forget_gateway(gateway: Any) -> None:
    gateway.exit()
    with contextlib.suppress(ValueError):
        gateway._group._gateways_to_join.remove(gateway)
    # Closing a pipe waits for its reader, which goes on while any process has the other end.
    reading = [] if gateway.hasreceiver() else [gateway._io.close_read]
    for close in (gateway._io.close_write, *reading):
        with contextlib.suppress(OSError):
            close()


def start_session(nodes: Any, gateway: Any, on_event: Callable[[Any], None]) -> Any:
    """Starts the session, and returns xdist's node for it.

    The gateway's thread calls `on_event`.
    """
    from xdist.workermanage import WorkerController

    nodes.config.hook.pytest_xdist_newgateway(gateway=gateway)
    number = int(gateway.id.removeprefix("gw")) % len(nodes.specs)
    ramp = [number] if hasattr(nodes.config.option, "ramp") else []
    gateway.node = WorkerController(nodes, gateway, nodes.config, on_event, *ramp)
    gateway.node.setup()
    return gateway.node


def _interactor(config: pytest.Config) -> Any:
    if "rocmtest.interactor" not in config.workerinput:  # type: ignore[attr-defined]
        plugins = config.pluginmanager.get_plugins()
        found = next(each for each in plugins if type(each).__name__ == "WorkerInteractor")
        config.workerinput["rocmtest.interactor"] = found  # type: ignore[attr-defined]
    return config.workerinput["rocmtest.interactor"]  # type: ignore[attr-defined]


def divert_reports(config: pytest.Config, take: Callable[[dict[str, Any]], None]) -> None:
    """Gives the reports to `take`.

    execnet's serialiser would be the largest cost of a short test.
    """
    worker = _interactor(config)
    send = worker.sendevent

    def send_or_divert(name: str, **given: Any) -> None:
        if name == "testreport":
            take(given["data"])
        elif name not in ("logstart", "logfinish", "warning_recorded"):
            send(name, **given)

    worker.sendevent = send_or_divert


@contextlib.contextmanager
def reporting_on(config: pytest.Config, item: pytest.Item | None) -> Iterator[None]:
    """Does what xdist's own loop does before a test."""
    worker = _interactor(config)
    worker.session, session, worker.item_index = SimpleNamespace(items=[item]), worker.session, 0
    getattr(worker, "_sleep_before_first_test", lambda: None)()  # --ramp
    try:
        yield
    finally:
        worker.session = session
