"""What the `assert_*` fixtures do. Imported only when one of them is used."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from rocmtest import traces
from rocmtest.errors import RocmtestError
from rocmtest.plugin.context import context_of
from rocmtest.plugin.options import disabled_checks
from rocmtest.plugin.profilers import installs_of
from rocmtest.profilers import checks
from rocmtest.profilers.checks import Names, Numbers
from rocmtest.profilers.errors import ProfilerError
from rocmtest.profilers.result import RunResult
from rocmtest.profilers.verdict import ABORT_PATTERNS, unmet_patterns
from rocmtest.traces.errors import BadRequest

_TRACE_SECONDS = 120.0


@dataclass(frozen=True)
class Checks:
    """One method for each fixture. It returns a printout, or raises a RocmtestError."""

    item: pytest.Item

    def assert_regex(
        self,
        result: RunResult,
        subtest_name: str = "",
        pass_regex: Names = None,
        fail_regex: Names = None,
        use_abort_fail_regex: bool = True,
    ) -> str:
        if not (pass_regex or fail_regex or use_abort_fail_regex):
            raise ProfilerError("assert_regex was given nothing to look for")
        _match(result.test_output, pass_regex, fail_regex)
        _match(result.test_output, None, ABORT_PATTERNS if use_abort_fail_regex else None)
        return ""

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
    ) -> str:
        return checks.perfetto(
            self._trace(result, file_name, trace_processor_path, timeout),
            categories=categories,
            labels=labels,
            label_substrings=label_substrings,
            counts=counts,
            depths=depths,
            counter_names=counter_names,
            key_names=key_names,
            key_counts=key_counts,
        )

    def assert_rocpd(
        self,
        result: RunResult,
        subtest_name: str = "",
        rules_files: Sequence[str | Path] | None = None,
        timeout: float = 60,
    ) -> str:
        if rules_files is not None and not rules_files:
            raise ProfilerError("rules_files is empty; leave it out for the default rules")
        if cause := why_no_rocpd(self.item.config):
            pytest.skip(cause)
        path = checks.output_file(result, result.rocpd_file, "ROCpd database")
        return traces.check_rocpd(path, rules_files or (), timeout=self._scaled(timeout))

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

    def _scaled(self, seconds: float) -> float:
        return seconds * float(self.item.config.option.timeout_scale)

    def _trace(
        self,
        result: RunResult,
        file_name: str | Path | None,
        processor: str | Path | None,
        timeout: float,
    ) -> traces.Trace:
        settings = context_of(self.item.config).settings
        if not settings.validate_perfetto:
            pytest.skip("Perfetto checks are switched off by ROCPROFSYS_VALIDATE_PERFETTO")
        found = result.trace_named(file_name) if file_name else result.perfetto_file
        path = checks.output_file(result, found, file_name or "Perfetto trace")
        shell = Path(processor) if processor else settings.trace_processor
        return checks.load_trace(path, shell, self._scaled(timeout))


def why_no_rocpd(config: pytest.Config) -> str | None:
    if not context_of(config).settings.use_rocpd:
        return "ROCpd checks are switched off by ROCPROFSYS_USE_ROCPD"
    if not installs_of(config).rocprofsys.has_rocpd:
        return "this rocprofiler-systems has no ROCpd output"
    return None


def _written(result: RunResult, name: str | Path) -> Path:
    return checks.output_file(result, result.output_dir / name, name)


def _match(text: str, pass_regex: Names, fail_regex: Names) -> None:
    if unmet := unmet_patterns(text, pass_regex, fail_regex):
        raise traces.TraceCheckError("\n".join(unmet))


def as_subtest(name: str, item: pytest.Item, subtests: pytest.Subtests) -> Callable[..., None]:
    """The check called `name`, as a subtest, with the arguments that all checks share."""
    check = getattr(Checks(item), name)
    signature = inspect.signature(check)

    @functools.wraps(check)
    def run(
        *arguments: Any,
        skip_on_fail: bool = False,
        fail_message: str | None = None,
        print_output: bool = False,
        **keywords: Any,
    ) -> None:
        # For a check of a file, the patterns apply to its printout.
        shared = (key for key in ("pass_regex", "fail_regex") if key not in signature.parameters)
        patterns = {key: keywords.pop(key, None) for key in shared}
        title = signature.bind(*arguments, **keywords).arguments.get("subtest_name")
        with subtests.test(title or name.removeprefix("assert_")):
            if name in disabled_checks(item):
                pytest.skip(f"{name} is switched off by a disable marker; see --allow-disabled")
            try:
                printout = check(*arguments, **keywords)
                if print_output:
                    print(printout)
                _match(printout, patterns.get("pass_regex"), patterns.get("fail_regex"))
            except RocmtestError as error:
                message = ": ".join(filter(None, [fail_message, str(error)]))
                # A test that asks for something impossible is wrong, whatever it would forgive.
                if skip_on_fail and not isinstance(error, ProfilerError | BadRequest):
                    pytest.skip(message.partition("\nfound:")[0])
                # The summary shows one line, and the first alone would name only the file.
                raise pytest.fail.Exception(message.replace(":\n  ", ": ", 1), False) from None

    return run
