"""What the `run_test` and `run_rocprofv3` fixtures do. Imported only when one of them is used."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rocmtest.process import Finished
from rocmtest.profilers import environment, mpi, rocprofv3, verdict
from rocmtest.profilers.bindings import find_python
from rocmtest.profilers.commands import Mode, plan, words
from rocmtest.profilers.errors import Absent, ProfilerError, RunFailed
from rocmtest.profilers.installation import Installation
from rocmtest.profilers.installs import Case
from rocmtest.profilers.result import RunResult
from rocmtest.profilers.workloads import Workload


@dataclass
class _Runner:
    case: Case
    installation: Installation
    runs: int = 0

    def _output_dir(self) -> Path:
        """Each run gets its own folder, so that earlier files cannot satisfy its checks."""
        self.runs += 1
        folder = self.case.sandbox().folder / (f"run-{self.runs}" if self.runs > 1 else "")
        folder.mkdir(exist_ok=True)
        return folder

    def _inherited(self) -> dict[str, str]:
        """The device that this test was given replaces whatever the whole run can see."""
        return environment.inherited(self.installation) | self.case.sandbox().variables

    def _workload(self, target: str | Path) -> Workload:
        installs = self.case.installs
        return installs.workloads(self.installation, self.case.is_upstream).program(target)

    def _require_architecture(self, workload: Workload) -> None:
        built_for, present = workload.architectures, self.case.installs.amd_gpus.architectures
        if built_for and built_for.isdisjoint(present):
            raise Absent(
                f"{workload.path.name} is built for {', '.join(sorted(built_for))}; "
                f"the AMD GPUs under test are {', '.join(present) or 'none'}",
                "gpu",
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
        *,
        launcher: str | None = None,
        num_procs: int = 0,
        check_target_arch: bool = True,
        no_base_env: bool = False,
        python_version: str | None = None,
        **mode_keywords: Any,
    ) -> RunResult:
        mode = Mode.named(runner_type)
        if num_procs and (mpi_ranks or not launcher):
            raise ProfilerError("num_procs needs a launcher, and takes the place of mpi_ranks")
        workload = self._target(target, fail_on_not_found)
        starter = self._launcher(launcher or "mpi", workload) if num_procs or mpi_ranks else None
        ranks = (num_procs or mpi_ranks) if starter else 0
        if "gpu" in self.case.markers() and check_target_arch and not no_check_target_arch:
            self._require_architecture(workload)
        folder = self._output_dir()
        cwd = folder / (working_directory or "")
        variables = self._variables(mode, workload, folder, ranks, bare=no_base_env)
        python = ""
        if mode is Mode.PYTHON:
            roots = self.case.installs.python_roots
            python, packages = find_python(self.installation, python_version, roots)
            variables |= {"PYTHONPATH": str(packages), "PYTHONDONTWRITEBYTECODE": "1"}
        variables |= {name: str(value) for name, value in (env or {}).items()}
        arguments = words("run_args", run_args)
        steps = plan(
            mode, self.installation, workload.path, arguments, folder, mode_keywords, python
        )
        launched = starter.command(ranks, steps.run) if starter else steps.run
        timeout = timeout or self.installation.settings.profiler_timeout
        done: list[Finished] = []
        for command in filter(None, [steps.rewrite, launched]):
            if all(step.ok for step in done):
                run = self.case.sandbox().run
                done.append(run(command, env=variables, inherit=False, timeout=timeout, cwd=cwd))
        result = RunResult(cwd / variables["ROCPROFSYS_OUTPUT_PATH"], workload, done)
        if skip_regex and not verdict.unmet_patterns(result.test_output, [skip_regex], None):
            raise Absent(f"{workload.path.name} cannot run here: {skip_regex}")
        profiled = mode is not Mode.BASELINE
        if not profiled and mode_keywords.get("command") and finished_regex is None:
            finished_regex = ""  # another program ran in the workload's place
        fault = verdict.fault_of(result, ranks, finished_regex, profiled=profiled)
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

    def _launcher(self, kind: str, workload: Workload) -> mpi.Launcher | None:
        is_optional = kind == "mpi" and "mpi_optional" in self.case.markers()
        if is_optional and not workload.mentions("libmpi"):
            return None
        if kind != "mpi":
            return mpi.find_launcher(self.installation.settings, kind)
        try:
            return self.case.installs.mpi
        except Absent:
            if is_optional:
                return None
            raise

    def _variables(
        self, mode: Mode, workload: Workload, folder: Path, ranks: int, *, bare: bool
    ) -> dict[str, str]:
        is_tool = workload.path.name in self.installation.profiler.tools
        variables = (mpi.VARIABLES if ranks else {}) | self._inherited()
        # ROCpd output aborts unless it is told where its schema is.
        variables["ROCPROFSYS_ROOT"] = str(self.installation.root)
        if not bare:
            upstream = self.case.is_upstream
            variables |= environment.base_set(mode, target_is_tool=is_tool, upstream=upstream)
        if (libraries := workload.path.parent / "lib").is_dir():  # installed examples have some
            variables["LD_LIBRARY_PATH"] += f"{os.pathsep}{libraries}"
        if self.with_rocpd:
            variables["ROCPROFSYS_USE_ROCPD"] = "ON"
        return variables | {"ROCPROFSYS_OUTPUT_PATH": str(folder)}


def _conclude(
    result: RunResult, skip_on_error: bool, fail_on_pass: bool, fail_message: str | None
) -> None:
    # A hang is never the failure that a test expects.
    if result.success != fail_on_pass and not result.steps[-1].timed_out:
        return
    fault = result.extra_output or "it succeeded, but was expected to fail"
    tool = Path(result.steps[-1].program).name
    message = ": ".join(
        filter(None, [fail_message, f"{tool} on {result.workload.path.name}", fault])
    )
    if skip_on_error and not result.success:
        raise Absent(message)
    raise RunFailed(message)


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
        workload = self._workload(target)
        self._require_architecture(workload)
        if formats is None:
            formats = [
                f for f in rocprofv3.FORMATS if not rocprofv3.lacking(self.installation, [f])
            ]
        output = rocprofv3.Output(self._output_dir(), tuple(words("formats", formats)))
        causes = rocprofv3.lacking(self.installation, [*words("options", options), *formats])
        if "--pmc" in options:
            causes += rocprofv3.without_counters(self.case.installs.gpus)
        if causes:
            raise Absent(causes[0])
        command = rocprofv3.command(self.installation, output, words("options", options))
        command += [str(workload.path), *words("run_args", run_args)]
        step = self.case.sandbox().run(command, env=self._inherited(), inherit=False)
        result = RunResult(output.folder, workload, [step])
        fault = verdict.fault_of(result, 0, None, profiled=False)
        _conclude(replace(result, extra_output=fault), False, False, None)
        return output
