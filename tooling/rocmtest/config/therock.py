"""A test job of TheRock, as its variables describe it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from rocmtest.errors import SettingError
from rocmtest.process.conventions import WINDOWS

#: These variables say which tests a job has, apart from its shard.
VARIABLES = ("THEROCK_BIN_DIR", "TEST_COMPONENT", "TEST_TYPE", "AMDGPU_FAMILIES")
_TESTFILE = "CTestTestfile.cmake"
#: These are the folders of the components whose tests are not in bin/COMPONENT.
_FOLDERS = {
    "hip-tests": "share/hip/catch_tests",
    "rocprofiler-systems": "share/rocprofiler-systems/tests",
    "rocprofiler-compute": "libexec/rocprofiler-compute",
    "hipdnn-samples": "bin/hipdnn_samples",
    "hipdnn-integration-tests": "bin/hipdnn_integration_tests_ctest",
    "miopen_plugin": "bin/miopen_legacy_plugin",
    "miopenprovider": "bin/miopen_plugin",
    "hipblasltprovider": "bin/hipblaslt_plugin",
    "hipkernelprovider": "bin/hip_kernel_provider",
}
#: These are the library folders of the components whose programs do not find them by themselves.
_LIBRARIES = {
    "hip-tests": ("lib",),
    "rocprofiler-compute": ("lib",),
    "rocprofiler-systems": ("lib/rocprofiler-systems", "share/rocprofiler-systems/examples/lib"),
    "rocshmem": ("lib", "lib/rocm_sysdeps/lib"),
}
_PROFILER_PREFIXES = ("ROCPROFSYS_INSTALL_DIR", "OPAL_PREFIX", "PRTE_PREFIX", "PMIX_PREFIX")


@dataclass(frozen=True)
class TheRockJob:
    rocm: Path
    component: str
    test_type: str
    #: The shard in the form that --shard takes, or None if the job is not split.
    shard: str | None

    @classmethod
    def read(cls, environ: Mapping[str, str]) -> "TheRockJob":
        given = {name: value.strip() for name, value in environ.items()}
        if unset := [name for name in VARIABLES[:2] if not given.get(name)]:
            raise SettingError(f"--therock needs {' and '.join(unset)} to be set")
        folder = Path(os.path.abspath(os.path.expanduser(given["THEROCK_BIN_DIR"])))
        if not folder.is_dir():
            raise SettingError(f"THEROCK_BIN_DIR names {folder}, which is not a folder")
        # On Windows the jobs are "hip-tests (PAL)" and "hip-tests (ROCR)".
        component = re.sub(r"^hip-tests \(\w+\)$", "hip-tests", given["TEST_COMPONENT"].lower())
        default = "standard" if component == "hip-tests" else "quick"
        test_type = given.get("TEST_TYPE", "").lower() or default
        return cls(folder.parent, component, test_type, _shard(given))

    @property
    def label(self) -> str:
        """Returns the CTest label of the job's tests, or an empty string for all tests."""
        if self.component != "hip-tests":
            return self.test_type
        return "smoke" if self.test_type == "quick" else ""

    @property
    def caution(self) -> str:
        if self.component != "hip-tests":
            return ""
        return (
            "--therock does not know which tests TheRock's test_hiptests.py leaves out, "
            "and some of them hang a GPU; run that script with `rocmtest ctest-dir` on "
            "PATH, or skip those tests in rocmtest.toml"
        )

    @property
    def timeout(self) -> float:
        """Returns the timeout for a test that has none of its own."""
        return 600.0 if self.component == "hip-tests" else 7200.0

    def tests_folder(self) -> Path:
        installed = {each.parent.name: each.parent for each in self.rocm.glob(f"bin/*/{_TESTFILE}")}
        folders = {name.lower(): folder for name, folder in installed.items()}
        folders |= {name: self.rocm / path for name, path in _FOLDERS.items()}
        folder = folders.get(self.component, self.rocm / "bin" / self.component)
        if not (folder / _TESTFILE).is_file():
            known = sorted(name for name, each in folders.items() if (each / _TESTFILE).is_file())
            raise SettingError(
                f"TEST_COMPONENT is {self.component!r}, but {folder} has no {_TESTFILE}; "
                f"the components with tests in {self.rocm} are: {', '.join(known) or 'none'}"
            )
        is_brief = (self.component, self.test_type) == ("rocwmma", "quick")
        return folder / "regression" if is_brief and (folder / "regression").is_dir() else folder

    def variables(self, environ: Mapping[str, str]) -> dict[str, str]:
        """Returns the environment variables that the job's tests are given."""

        def ahead_of(name: str, *folders: str) -> str:
            ours = (str(self.rocm / folder) for folder in folders)
            return os.pathsep.join([*ours, *filter(None, [environ.get(name)])])

        variables = {"ROCM_PATH": str(self.rocm)}
        if not WINDOWS and (libraries := _LIBRARIES.get(self.component)):
            variables["LD_LIBRARY_PATH"] = ahead_of("LD_LIBRARY_PATH", *libraries)
        if self.component.startswith("rocprofiler-"):
            variables["PATH"] = ahead_of("PATH", "bin")
        if self.component == "rocprofiler-systems":
            variables |= dict.fromkeys(_PROFILER_PREFIXES, str(self.rocm))
        if self.component == "hip-tests":
            variables["DEBUG_HIP_GRAPH_MIN_OVERLAP"] = "0"
        return variables


def _shard(given: Mapping[str, str]) -> str | None:
    index, total = given.get("SHARD_INDEX", ""), given.get("TOTAL_SHARDS") or "1"
    index = index or ("1" if total == "1" else "")
    if not (
        re.fullmatch(r"[0-9]{1,4}/[0-9]{1,4}", f"{index}/{total}") and 1 <= int(index) <= int(total)
    ):
        raise SettingError(
            f"SHARD_INDEX is {index!r} and TOTAL_SHARDS is {total!r}; "
            "the index must be from 1 to the total"
        )
    return f"{index}/{total}" if int(total) > 1 else None
