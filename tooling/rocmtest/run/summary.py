"""The closing summary: what was not checked and why, the failures' causes, and the verdict."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rocmtest.model import Outcome, Result, Run
from rocmtest.reports.summary import counted, findings, gpu_use, unfinished, unused_gpus
from rocmtest.run.catalog import Catalog
from rocmtest.run.context import Context
from rocmtest.run.screen import Line, Style
from rocmtest.run.tests import Test
from rocmtest.system.gpu import Platform

_HOW_TO_ASK = "A CTest test gets a GPU through RESOURCE_GROUPS, --gpus, or `gpus` in rocmtest.toml"


def summary(
    context: Context, run: Run, warnings: Iterable[str], page: Path | None, *, every_cause: bool
) -> Iterator[Line]:
    results = run.results
    if run.comparison:
        from rocmtest.reports.compare import MOST_IN_A_SUMMARY, comparison_lines

        yield Line("comparison", Style.HEADING)
        yield from map(Line, comparison_lines(run.comparison, MOST_IN_A_SUMMARY))
    yield Line("rocmtest summary", Style.HEADING)
    yield from map(Line, findings(results, every_cause=every_cause))
    yield from (Line(text, Style.WARNING) for text in (*warnings, *run.warnings))
    if run.shard and run.selected:
        import hashlib

        digest = hashlib.sha256(ascii(sorted(run.selected)).encode()).hexdigest()[:12]
        own = {*run.not_started, *(result.id for result in results)}.intersection(run.selected)
        yield Line(
            f"Shard {run.shard[0]} of {run.shard[1]} has {len(own)} "
            f"of {len(run.selected)} tests; the digest of all their ids is {digest}"
        )
    yield from (Line(text, Style.WARNING) for text in unfinished(results, run.not_started))
    if any(result.tested_gpu for result in results):
        yield Line(f"{gpu_use(results)}: {context.gpus.description}")
    else:
        yield Line(f"{gpu_use(results)}: {context.gpus.description}{_hint(context)}", Style.WARNING)
    yield from (Line(text, Style.WARNING) for text in unused_gpus(run.devices, results))
    if page:
        yield Line(f"Report: {page}")
    yield from (Line(f"This run does not pass: {fault}", Style.BAD) for fault in run.faults)


def advice(
    context: Context, catalog: Catalog, tests: Sequence[Test], results: Sequence[Result]
) -> Iterator[str]:
    # If any test leases a GPU, a Python test without a lease sees none.
    hides_gpus = context.gpus.devices and any(test.needs.gpus for test in tests)
    blind = (
        {t.id for t in tests if not (t.spec or t.needs.gpus or t.is_never_run)}
        if hides_gpus
        else ()
    )
    if count := blind and sum(r.id in blind and r.outcome is not Outcome.PASSED for r in results):
        yield (
            f"{counted(count, 'test')} in Python asked for no GPU, saw none, and did not pass; "
            "--gpus 1 gives each test a GPU"
        )
    for kind in catalog.kinds.values():
        yield from kind.advice()
    if context.slots > 1 and context.gpus.devices:
        unleased = (t for t in tests if not t.needs.gpus and (t.spec or not hides_gpus))
        if count := sum(map(catalog.may_hide_gpu_use, unleased)):
            yield (
                f"{count} tests ran in parallel with no lease on a GPU, so any that use one "
                "shared it; --gpus 1 gives each its own"
            )


def _hint(context: Context) -> str:
    if context.tree.platform is Platform.AMD and not context.machine.gpus:
        return ". --emulate runs the GPU tests on AMD's emulator"
    return f". {_HOW_TO_ASK}" if context.gpus.gpus and context.options.only_ctest_trees else ""
