"""What the `assert_*` fixtures do. Imported only when one of them is used."""

import contextlib
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rocmtest import traces
from rocmtest.profilers import checks, unified_memory
from rocmtest.profilers.checks import Names, Numbers
from rocmtest.profilers.commands import Mode, words
from rocmtest.profilers.errors import Absent, ProfilerError
from rocmtest.profilers.installs import Case
from rocmtest.profilers.printout import upstream_printout
from rocmtest.profilers.result import RunResult
from rocmtest.profilers.verdict import ABORT_PATTERNS, unmet_patterns

_TRACE_SECONDS = 120.0
_MODES = [mode.value for mode in Mode]


@dataclass(frozen=True)
class Checks:
    """One method for each fixture. It returns a printout, or raises a RocmtestError."""

    case: Case
    #: Whether the test has patterns for the printout.
    has_patterns: bool = False

    def assert_regex(
        self,
        result: RunResult,
        subtest_name: str = "",
        pass_regex: Names = None,
        fail_regex: Names = None,
        use_abort_fail_regex: bool = True,
        *,
        mode: str | None = None,
        **by_mode: Names,
    ) -> str:
        """`sampling_pass_regex` and its like take the place of `pass_regex` in their mode."""
        known = {f"{each}_{kind}_regex" for each in _MODES for kind in ("pass", "fail")}
        if unknown := sorted(by_mode.keys() - known):
            raise ProfilerError(f"assert_regex takes no {', '.join(unknown)}")
        if by_mode and (mode := mode or subtest_name) not in _MODES:
            raise ProfilerError(f"{min(by_mode)} needs the run's mode, as the second argument")
        pass_regex = by_mode.get(f"{mode}_pass_regex", pass_regex)
        fail_regex = by_mode.get(f"{mode}_fail_regex", fail_regex)
        return self._search(result.test_output, pass_regex, fail_regex, use_abort_fail_regex)

    def assert_file_regex(
        self,
        file_path: str | Path,
        subtest_name: str = "",
        pass_regex: Names = None,
        fail_regex: Names = None,
        use_abort_fail_regex: bool = True,
    ) -> str:
        self.assert_file_exists(file_path)
        text = Path(file_path).read_text(encoding="utf-8", errors="replace")
        return self._search(text, pass_regex, fail_regex, use_abort_fail_regex)

    def assert_perfetto(
        self,
        result: RunResult,
        subtest_name: str = "",
        categories: Names = None,
        labels: Names = None,
        counts: Numbers = None,
        depths: Numbers = None,
        label_substrings: Names = None,
        counter_names: Names = None,
        key_names: Names = None,
        key_counts: Numbers = None,
        trace_processor_path: str | Path | None = None,
        timeout: float = _TRACE_SECONDS,
        file_name: str | Path | None = None,
        *,
        perfetto_file: str | Path | None = None,
        check_counter_pairing: bool = False,
    ) -> str:
        trace = self._trace(result, file_name or perfetto_file, trace_processor_path, timeout)
        needed = categories
        if self.case.is_upstream and (labels or label_substrings or self.has_patterns):
            # There they only say where to look, and what is looked for may be an absence.
            present = [each for each in categories or () if each in trace.slices.category]
            needed = present or (categories if labels or label_substrings else None)
        printout = checks.perfetto(
            trace,
            categories=needed,
            labels=labels,
            label_substrings=label_substrings,
            counts=counts,
            depths=depths,
            counter_names=counter_names,
            key_names=key_names,
            key_counts=key_counts,
            paired=check_counter_pairing,
        )
        if self.case.is_upstream:
            return upstream_printout(trace, categories or (), key_names or ())
        return printout

    def assert_rocpd(
        self,
        result: RunResult,
        subtest_name: str = "",
        rules_files: Sequence[str | Path] | None = None,
        timeout: float = 60,
        *,
        gpu_category_to_skip: Names = None,
    ) -> str:
        if rules_files is not None and not rules_files:
            raise ProfilerError("rules_files is empty; leave it out for the default rules")
        if cause := self.case.installs.why_no_rocpd(self.case.is_upstream):
            raise Absent(cause)
        check = functools.partial(
            traces.check_rocpd,
            rules_files=rules_files or (),
            timeout=self._scaled(timeout),
            gpu_category_to_skip=words("gpu_category_to_skip", gpu_category_to_skip),
        )
        # Their rules describe the process that used the GPU, whichever that was.
        for other in result.rocpd_files[1:] if self.case.is_upstream else ():
            with contextlib.suppress(traces.TraceCheckError):
                return check(other)
        return check(checks.output_file(result, result.rocpd_file, "ROCpd database"))

    def assert_timemory(
        self,
        result: RunResult,
        file_name: str | Path,
        metric: str,
        subtest_name: str = "",
        labels: Names = None,
        counts: Numbers = None,
        depths: Numbers = None,
        timeout: float = 60,  # unused: no program is started
    ) -> str:
        return checks.timemory(_written(result, file_name), metric, labels, counts, depths)

    def assert_causal_json(
        self,
        result: RunResult,
        file_name: str | Path,
        subtest_name: str = "",
        ci_mode: bool = False,
        additional_args: Sequence[object] | None = None,
        timeout: float = 60,  # unused: no program is started
    ) -> str:
        if (result.output_dir / "causal" / file_name).is_file():
            file_name = Path("causal", file_name)
        return checks.causal(_written(result, file_name), ci_mode, additional_args)

    def assert_profile_matches_trace(
        self,
        result: RunResult,
        categories: Sequence[str],
        subtest_name: str = "",
        file_name: str | Path = "wall_clock.json",
    ) -> str:
        trace = self._trace(result, None, None, _TRACE_SECONDS)
        return checks.profile_matches_trace(_written(result, file_name), trace, categories)

    def assert_unified_memory_output(
        self, result: RunResult, subtest_name: str = "", timeout: float = _TRACE_SECONDS
    ) -> str:
        text, data = (
            checks.output_file(result, result.get_output_file(f"**/{name}"), name)
            for name in ("unified_memory*.txt", "unified_memory*.json")
        )
        trace = functools.partial(self._trace, result, None, None, timeout)
        return unified_memory.check_report(text, data, trace if result.perfetto_file else None)

    def assert_file_exists(
        self,
        path: str | Path | Sequence[str | Path | None] | None,
        description: str = "file",
        subtest_name: str = "",
    ) -> str:
        faults = []
        # None and [] are what a search that found nothing gives.
        for each in [path] if isinstance(path, str | Path) else path or [None]:
            if each is None or not Path(each).is_file():
                faults.append(f"{description} is missing{f': {each}' if each else ''}")
            elif not Path(each).stat().st_size:
                faults.append(f"{description} is empty: {each}")
        if faults:
            raise traces.TraceCheckError("\n".join(faults))
        return ""

    def match(self, text: str, pass_regex: Names, fail_regex: Names) -> None:
        # Their patterns come from CMake's, in which a dot also matches the end of a line.
        flags = re.DOTALL if self.case.is_upstream else 0
        if unmet := unmet_patterns(text, pass_regex, fail_regex, flags):
            raise traces.TraceCheckError("\n".join(unmet))

    def _search(self, text: str, pass_regex: Names, fail_regex: Names, no_abort: bool) -> str:
        # One of their tests makes such a call after a run that was expected to fail.
        if not (pass_regex or fail_regex or no_abort or self.case.is_upstream):
            raise ProfilerError("the check was given nothing to look for")
        self.match(text, pass_regex, fail_regex)
        self.match(text, None, ABORT_PATTERNS if no_abort else None)
        return ""

    def _scaled(self, seconds: float) -> float:
        return seconds * self.case.installs.timeout_scale

    def _trace(
        self,
        result: RunResult,
        file_name: str | Path | None,
        processor: str | Path | None,
        timeout: float,
    ) -> traces.Trace:
        settings = self.case.installs.settings
        if not settings.validate_perfetto:
            raise Absent("Perfetto checks are switched off by ROCPROFSYS_VALIDATE_PERFETTO")
        found = result.trace_named(file_name) if file_name else result.perfetto_file
        path = checks.output_file(result, found, file_name or "Perfetto trace")
        shell = Path(processor) if processor else settings.trace_processor
        return checks.load_trace(path, shell, self._scaled(timeout))


def _written(result: RunResult, name: str | Path) -> Path:
    return checks.output_file(result, result.output_dir / name, name)
