"""What the `run_test` and `run_rocprofv3` fixtures do. Imported only when one of them is used."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pytest

from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.profilers import amd_gpus, installs_of, needing
from rocmtest.plugin.programs import programs_of
from rocmtest.plugin.requirements import skip_missing
from rocmtest.process import Finished
from rocmtest.profilers import environment, mpi, rocprofv3, verdict
from rocmtest.profilers.commands import Mode, plan, words
from rocmtest.profilers.errors import Absent, ProfilerError
from rocmtest.profilers.installation import Installation
from rocmtest.profilers.result import RunResult
from rocmtest.profilers.workloads import Workload


@dataclass
class _Runner:
    item: pytest.Item
    installation: Installation
    runs: int = 0

    def _output_dir(self) -> Path:
        """A later run gets its own, so that an earlier one's files cannot satisfy its checks."""
        self.runs += 1
        folder = programs_of(self.item).folder / (f"run-{self.runs}" if self.runs > 1 else "")
        folder.mkdir(exist_ok=True)
        return folder

    def _inherited(self) -> dict[str, str]:
        """The device that this test was given replaces whatever the whole run can see."""
        return environment.inherited(self.installation) | programs_of(self.item).variables

    def _workload(self, target: str | Path) -> Workload:
        return installs_of(self.item.config).workloads(self.installation).program(target)

    def _require_architecture(self, workload: Workload) -> None:
        built_for, present = workload.architectures, amd_gpus(self.item.config).architectures
        if built_for and built_for.isdisjoint(present):
            skip_missing(
                "gpu",
                f"{workload.path.name} is built for {', '.join(sorted(built_for))}; "
                f"the AMD GPUs under test are {', '.join(present) or 'none'}",
            )


@dataclass
class RocprofsysRunner(_Runner):
    #: Whether every run of this test writes ROCpd.
    with_rocpd: bool = False

    def __call__(
        self,
        runner_type: str,
        target: str | Path,
        run_args: Sequence[object] | None = None,
        env: Mapping[str, object] | None = None,
        timeout: float | None = None,
        mpi_ranks: int = 0,
        working_directory: str | Path | None = None,
        no_check_target_arch: bool = False,
        skip_on_error: bool = False,
        fail_on_pass: bool = False,
        fail_on_not_found: bool = False,
        fail_message: str | None = None,
        finished_regex: str | None = None,
        skip_regex: str | None = None,
        **mode_keywords: Any,
    ) -> RunResult:
        __tracebackhide__ = True
        with needing("mpi" if mpi_ranks else None):
            mode = Mode.named(runner_type)
            launch = installs_of(self.item.config).mpi.prefix(mpi_ranks) if mpi_ranks else []
            workload = self._target(target, fail_on_not_found)
        if self.item.get_closest_marker("gpu") and not no_check_target_arch:
            self._require_architecture(workload)
        with needing():
            folder = self._output_dir()
            cwd = folder / (working_directory or "")
            variables = self._variables(mode, workload, folder, mpi_ranks)
            variables |= {name: str(value) for name, value in (env or {}).items()}
            arguments = words("run_args", run_args)
            steps = plan(mode, self.installation, workload.path, arguments, folder, mode_keywords)
            done: list[Finished] = []
            for command in filter(None, [steps.rewrite, launch + steps.run]):
                if all(step.ok for step in done):
                    run = programs_of(self.item).run
                    done.append(
                        run(command, env=variables, inherit=False, timeout=timeout, cwd=cwd)
                    )
            result = RunResult(cwd / variables["ROCPROFSYS_OUTPUT_PATH"], workload, done)
            if skip_regex and not verdict.unmet_patterns(result.test_output, [skip_regex], None):
                raise Absent(f"{workload.path.name} cannot run here: {skip_regex}")
            profiled = mode is not Mode.BASELINE
            if not profiled and mode_keywords.get("command") and finished_regex is None:
                finished_regex = ""  # another program ran in the workload's place
            fault = verdict.fault_of(result, mpi_ranks, finished_regex, profiled=profiled)
        result = replace(result, extra_output=fault)
        _conclude(result, skip_on_error, fail_on_pass, fail_message)
        return result

    def _target(self, target: str | Path, required: bool) -> Workload:
        if target in self.installation.profiler.tools:
            return Workload(self.installation.tool(str(target)))
        try:
            return self._workload(target)
        except Absent as absent:
            if required:
                raise ProfilerError(str(absent)) from None
            raise

    def _variables(
        self, mode: Mode, workload: Workload, folder: Path, ranks: int
    ) -> dict[str, str]:
        is_tool = workload.path.name in self.installation.profiler.tools
        variables = (mpi.VARIABLES if ranks else {}) | self._inherited()
        variables |= environment.base_set(mode, self.installation, target_is_tool=is_tool)
        if (libraries := workload.path.parent / "lib").is_dir():  # installed examples have some
            variables["LD_LIBRARY_PATH"] += f"{os.pathsep}{libraries}"
        if self.with_rocpd:
            variables["ROCPROFSYS_USE_ROCPD"] = "ON"
        return variables | {"ROCPROFSYS_OUTPUT_PATH": str(folder)}


def _conclude(
    result: RunResult, skip_on_error: bool, fail_on_pass: bool, fail_message: str | None
) -> None:
    __tracebackhide__ = True
    # A hang is never the failure that a test expects.
    if result.success != fail_on_pass and not result.steps[-1].timed_out:
        return
    fault = result.extra_output or "it succeeded, but was expected to fail"
    tool = Path(result.steps[-1].program).name
    message = ": ".join(
        filter(None, [fail_message, f"{tool} on {result.workload.path.name}", fault])
    )
    if skip_on_error and not result.success:
        pytest.skip(message)
    pytest.fail(message)


@dataclass
class Rocprofv3Runner(_Runner):
    def __call__(
        self,
        target: str | Path,
        run_args: Sequence[object] | None = None,
        *,
        options: Sequence[str],
        formats: Sequence[str] | None = None,
    ) -> rocprofv3.Output:
        """By default it writes every format that it has."""
        __tracebackhide__ = True
        with needing():
            workload = self._workload(target)
            self._require_architecture(workload)
            if formats is None:
                formats = [
                    f for f in rocprofv3.FORMATS if not rocprofv3.lacking(self.installation, [f])
                ]
            output = rocprofv3.Output(self._output_dir(), tuple(words("formats", formats)))
            causes = rocprofv3.lacking(self.installation, [*words("options", options), *formats])
            if "--pmc" in options:
                causes += rocprofv3.without_counters(gpu_support_of(self.item.config).gpus)
            if causes:
                pytest.skip(causes[0])
            command = rocprofv3.command(self.installation, output, words("options", options))
            command += [str(workload.path), *words("run_args", run_args)]
            step = programs_of(self.item).run(command, env=self._inherited(), inherit=False)
            result = RunResult(output.folder, workload, [step])
            fault = verdict.fault_of(result, 0, None, profiled=False)
        _conclude(replace(result, extra_output=fault), False, False, None)
        return output
