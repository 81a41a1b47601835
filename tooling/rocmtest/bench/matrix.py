"""The GitHub Actions matrix: which jobs run for an event, and on which runners."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rocmtest.errors import RocmtestError

_QUICK_EVENTS = ("pull_request", "pull_request_target", "merge_group", "push")
_BOTH = ("linux", "windows")
_SMOKE = "-m 'not slow and not heavy'"


@dataclass(frozen=True)
class Job:
    name: str
    #: This is `component`, `benchmark` or `functional`.
    kind: str
    #: Its suite, which PROJECTS_TO_TEST and TEST_LABELS may name in place of the job.
    suite: str
    artifacts: str
    minutes: int
    platforms: tuple[str, ...] = ("linux",)
    shards: Mapping[str, int] = field(default_factory=dict)

    @property
    def names(self) -> set[str]:
        return {self.name, self.suite, self.suite.partition("_")[0]}


JOBS = (
    Job("suites", "component", "rocmtest", "", 60, shards={"linux": 2}),
    Job("hip_bench", "benchmark", "hip", "", 30),
    Job("rocblas_bench", "benchmark", "rocblas", "--blas", 90, shards={"linux": 3}),
    Job("hipblaslt_bench", "benchmark", "hipblaslt", "--blas", 60, _BOTH),
    Job("rocsolver_bench", "benchmark", "rocsolver", "--blas", 60, _BOTH),
    Job("rocrand_bench", "benchmark", "rocrand", "--rand", 90, _BOTH),
    Job("rocfft_bench", "benchmark", "rocfft", "--fft --rand", 60, _BOTH),
    Job("rccl_bench", "benchmark", "rccl", "--rccl", 90),
    Job("test_miopendriver_conv", "functional", "miopen_driver_conv", "--miopen --rand --blas", 30),
)
#: The jobs for the user's own entries, by their section of config.yml.
CUSTOM_JOBS = {
    "Benchmarks": Job("custom_bench", "benchmark", "custom", "", 60),
    "Functional": Job("test_custom", "functional", "custom", "", 30),
}


@dataclass(frozen=True)
class Runners:
    family: str
    ordinary: str
    #: This is empty if the family has no runner for benchmarks.
    benchmark: str


def is_quick(event: str) -> bool:
    return event in _QUICK_EVENTS


def chosen(jobs: Sequence[Job], names: Collection[str], origin: str) -> list[Job]:
    """Returns the named jobs, or all for `*` or no names. Other projects' names are ignored."""
    if not names or "*" in names:
        return list(jobs)
    kept = [job for job in jobs if job.names & set(names)]
    if not kept:
        known = ", ".join(job.name for job in jobs)
        raise RocmtestError(f"{origin} names none of these jobs: {known}")
    return kept


def labelled(jobs: Sequence[Job], labels: Sequence[str]) -> list[Job]:
    """Returns the jobs that a pull request's labels name. Unrelated labels are ignored."""
    ours = (n for n in labels if n.startswith("test:") or any(n in job.names for job in jobs))
    return chosen(jobs, [label.removeprefix("test:") for label in ours], "TEST_LABELS")


def entries(
    jobs: Sequence[Job], families: Sequence[Runners], *, event: str, extended: bool, platform: str
) -> Iterator[dict[str, Any]]:
    """Yields an entry of the matrix for each family, job and shard."""
    quick = is_quick(event)
    for runners in families:
        for job in jobs:
            runner = runners.benchmark if job.kind == "benchmark" else runners.ordinary
            wanted = job.kind == "component" or (extended and not quick)
            if not (wanted and runner and platform in job.platforms):
                continue
            count = 1 if quick else job.shards.get(platform, 1)
            entry = {
                "job_name": job.name,
                "family": runners.family,
                "runs_on": runner,
                "test_type": "smoke" if quick else "full",
                "test_script": _script(job, quick),
                "fetch_artifact_args": f"{job.artifacts} --tests".strip(),
                "timeout_minutes": job.minutes,
                "platform": list(job.platforms),
                "total_shards_dict": {name: job.shards.get(name, 1) for name in job.platforms},
                "total_shards": count,
                "shard_arr": list(range(1, count + 1)),
                "expect_failure": False,
                **({"is_benchmark": True} if job.kind == "benchmark" else {}),
            }
            yield from ({**entry, "shard": shard} for shard in range(1, count + 1))


def _script(job: Job, quick: bool) -> str:
    if job.kind == "component":
        return f"rocmtest run -n auto {_SMOKE}" if quick else "rocmtest run -n auto"
    folder = "benchmarks" if job.kind == "benchmark" else "functional"
    return f"rocmtest run --extended --require tools {folder}/test_{folder}.py::{job.suite}"
