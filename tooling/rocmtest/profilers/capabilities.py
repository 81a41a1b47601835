"""What this machine and its profiler can do, under the names that the profiler's own tests use."""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.profilers.installation import Installation
from rocmtest.system.host import read
from rocmtest.system.probing import ask
from rocmtest.system.rocm import parse_version

__all__ = ["Capabilities"]

Version = tuple[int, ...] | None
_CAP_SYS_ADMIN = 21
_NIC_COUNTERS = ("tx:byte", "rx:byte", "tx:packet", "rx:packet")


@dataclass(frozen=True)
class Capabilities:
    """Each is found out when it is first asked for."""

    settings: Settings
    installation: Callable[[], Installation]
    #: Where /proc and /.dockerenv are.
    root: Path = Path("/")

    @property
    def num_procs(self) -> int:
        # Not the usable cores: the profiler's build derives its thread limit from this number.
        return os.cpu_count() or 1

    @cached_property
    def perf_events_usable(self) -> bool:
        """By the profiler's own rule, which takes no account of CAP_PERFMON."""
        paranoid = read(self.root / "proc/sys/kernel/perf_event_paranoid")
        held = re.search(r"CapEff:\s*(\w+)", read(self.root / "proc/self/status"))
        is_admin = bool(held and int(held[1], 16) >> _CAP_SYS_ADMIN & 1)
        return bool(paranoid) and (int(paranoid) <= 2 or is_admin)

    @cached_property
    def ptrace_scope(self) -> int:
        return int(read(self.root / "proc/sys/kernel/yama/ptrace_scope") or 0)

    @cached_property
    def is_inside_docker(self) -> bool:
        groups = read(self.root / "proc/1/cgroup")
        return (self.root / ".dockerenv").exists() or bool(re.search("docker|containerd", groups))

    @cached_property
    def papi_availability(self) -> bool:
        table = self.installation().ask("rocprof-sys-avail", "--components")
        return all(re.search(rf"\bpapi_{kind}\b.*\btrue\b", table) for kind in ("array", "vector"))

    @cached_property
    def default_nic(self) -> str | None:
        """The interfaces that have a default route, one to a line."""
        routes = read(self.root / "proc/net/route")
        return "\n".join(sorted(set(re.findall(r"(?m)^(\S+)\s+0{8}\s", routes)))) or None

    @property
    def papi_nic_events(self) -> str | None:
        nics = (self.default_nic or "").split()
        return " ".join(f"net:::{nic}:{name}" for nic in nics for name in _NIC_COUNTERS) or None

    @cached_property
    def ai_nic_devices(self) -> list[str]:
        found = re.findall(r"NETDEV:[ \t]*(\S+)", ask(self.settings, "amd-smi", "static"))
        return [name for name in dict.fromkeys(found) if name != "N/A"]

    @cached_property
    def xnack_support(self) -> bool:
        switched_on = replace(self.settings, environ={**self.settings.environ, "HSA_XNACK": "1"})
        return "xnack+" in ask(switched_on, "rocminfo")

    @property
    def julia_exec(self) -> Path | None:
        return self._on_path("julia")

    @property
    def oshrun_exec(self) -> Path | None:
        return self._on_path("oshrun")

    @cached_property
    def oshrun_version(self) -> Version:
        return _version_after(r"\)", self._ask("oshrun", "--version"))

    @cached_property
    def ucx_availability(self) -> bool:
        return "pml: ucx" in self._ask("ompi_info")

    @property
    def amdsmi_version(self) -> Version:
        return _version_after("AMDSMI (?:Tool|Library version):", self._amd_smi_versions)

    @property
    def amdgpu_version(self) -> Version:
        return _version_after("amdgpu version:", self._amd_smi_versions)

    @cached_property
    def rocprofiler_sdk_version(self) -> Version:
        header = read(self.settings.rocm_path / "include/rocprofiler-sdk/version.h")
        return _version_after(r'#\s*define ROCPROFILER_SDK_VERSION_STRING\s+"', header)

    @cached_property
    def _amd_smi_versions(self) -> str:
        return ask(self.settings, "amd-smi", "version")

    def _on_path(self, name: str) -> Path | None:
        found = shutil.which(name, path=self.settings.search_path())
        return Path(found) if found else None

    def _ask(self, name: str, *arguments: str) -> str:
        return ask(self.settings, name, *arguments, path=self.settings.search_path())


def _version_after(pattern: str, text: str) -> Version:
    found = re.search(rf"{pattern}\s*(\d.*)", text)
    return found and parse_version(found[1])
