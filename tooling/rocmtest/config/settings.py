"""A snapshot of the environment, and the variables in it that several features share."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rocmtest.cache import cache_folder
from rocmtest.config.rocm import RocmChoice, choose_rocm
from rocmtest.errors import SettingError
from rocmtest.process.account import user_name
from rocmtest.process.conventions import WINDOWS

_ON = ("on", "1", "true", "yes", "y")
_OFF = ("off", "0", "false", "no", "n")
_TRACE_PROCESSOR_VARIABLES = (
    "ROCPROFSYS_TRACE_PROCESSOR_SHELL",
    "ROCPROFSYS_TRACE_PROCESSOR_PATH",
    "ROCPROFSYS_TRACE_PROC_SHELL",
)


def parse_switch(name: str, value: str) -> bool:
    word = value.strip().lower()
    if word not in _ON + _OFF:
        raise SettingError(f"{name} is {value!r}; set it to ON or OFF")
    return word in _ON


def split_list(text: str | None) -> list[str]:
    """One of CMake's lists."""
    return list(filter(None, map(str.strip, (text or "").split(";"))))


def listed_in(*texts: str) -> list[str]:
    """Names as people list them: with commas, semicolons or spaces between."""
    return re.findall(r"[^\s,;]+", " ".join(texts))


@dataclass(frozen=True)
class Settings:
    build_dir: Path | None
    install_dir: Path | None
    source_dir: Path | None
    keep_test_output: bool
    use_rocpd: bool
    validate_perfetto: bool
    trace_processor: Path | None
    hip_path: Path | None
    user: str
    lock_dir: Path
    #: Every variable, for handing on to programs and for those that one feature alone reads.
    environ: Mapping[str, str] = field(repr=False)
    #: The ROCm that the tree at hand was compiled with.
    built_with: Path | None = None

    @classmethod
    def read(cls, environ: Mapping[str, str] | None = None) -> "Settings":
        """An empty variable counts as unset."""
        variables = dict(os.environ if environ is None else environ)

        def path(name: str) -> Path | None:
            value = variables.get(name)
            return Path(os.path.abspath(os.path.expanduser(value))) if value else None

        def switch(name: str) -> bool:
            return parse_switch(name, variables.get(name) or "ON")

        def trace_processor() -> Path | None:
            for name in _TRACE_PROCESSOR_VARIABLES:
                if found := path(name):
                    if not (found.is_file() and os.access(found, os.X_OK)):
                        raise SettingError(
                            f"{name} names {found}, which is not a program; "
                            "correct it, or unset it to use the built-in reader"
                        )
                    return found
            return None

        source_dir = path("ROCPROFSYS_SOURCE_DIR")
        if source_dir and not source_dir.is_dir():
            raise SettingError(
                f"ROCPROFSYS_SOURCE_DIR names {source_dir}, which is not a folder; "
                "correct or unset it"
            )
        for_all_users = (path("PROGRAMDATA") or "C:/ProgramData") if WINDOWS else "/tmp"
        return cls(
            build_dir=path("ROCPROFSYS_BUILD_DIR"),
            install_dir=path("ROCPROFSYS_INSTALL_DIR"),
            source_dir=source_dir,
            keep_test_output=switch("ROCPROFSYS_KEEP_TEST_OUTPUT"),
            use_rocpd=switch("ROCPROFSYS_USE_ROCPD"),
            validate_perfetto=switch("ROCPROFSYS_VALIDATE_PERFETTO"),
            trace_processor=trace_processor(),
            hip_path=path("HIP_PATH"),
            user=variables.get("USER") or user_name(),
            # Not under TMPDIR, which often differs from user to user and from job to job.
            lock_dir=path("ROCMTEST_LOCK_DIR") or Path(for_all_users, "rocmtest-locks"),
            environ=variables,
        )

    @cached_property
    def cache_dir(self) -> Path:
        return cache_folder(self.environ)

    @property
    def profiler_timeout(self) -> float | None:
        if not (text := self.environ.get("ROCPROFSYS_CI_TIMEOUT", "").strip()):
            return None
        if not (re.fullmatch(r"\d+(\.\d+)?", text) and float(text)):
            raise SettingError(f"ROCPROFSYS_CI_TIMEOUT is {text!r}; set it to a number of seconds")
        return float(text)

    @property
    def python_hints(self) -> list[str]:
        return split_list(self.environ.get("ROCPROFSYS_PYTHON_HINTS"))

    @property
    def families(self) -> list[str]:
        """TheRock's names for the GPUs under test, such as gfx94X-dcgpu."""
        return listed_in(self.environ.get("AMDGPU_FAMILIES", ""))

    @property
    def cuda_bin(self) -> Path:
        return Path(self.environ.get("CUDA_PATH") or "/usr/local/cuda", "bin")

    @cached_property
    def rocm(self) -> RocmChoice:
        return choose_rocm(self.environ, self.built_with)

    @property
    def rocm_path(self) -> Path:
        return self.rocm.root

    @property
    def rocm_search_path(self) -> str:
        """Where ROCm's programs are looked for."""
        if self.rocm.exclusive:
            return str(self.rocm.bin)
        return self.search_path() if self.rocm.is_system else self.search_path(self.rocm.bin)

    def search_path(self, *first: Path) -> str:
        """PATH, with some folders ahead of it."""
        return os.pathsep.join([*map(str, first), self.environ.get("PATH", os.defpath)])
