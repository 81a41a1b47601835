"""The header, which describes the tree, the machine and the settings before the first test."""

import sys
from collections.abc import Iterator

from rocmtest.config.tiers import Tier
from rocmtest.engine.health import why_no_probe
from rocmtest.process.conventions import WINDOWS
from rocmtest.run import shipped
from rocmtest.run.context import Context
from rocmtest.run.description import rocm_description, wrapper_description
from rocmtest.run.durations import durations_file
from rocmtest.system.gpu import Platform
from rocmtest.workspace import sources
from rocmtest.workspace.ordinary import project_description, sanitizers_in


def cautions(context: Context) -> Iterator[str]:
    """Yields the warnings that both the header and the summary show."""
    options, subject, tree = context.options, context.subject, context.tree
    yield from shipped.cautions(context)
    if not (options.only_ctest_trees or subject.suite_name or WINDOWS):
        if not tree.manifest.is_file():
            if options.has_built_suites:
                yield "no build was found, so tests that need rocmtest's own programs are left out"
        elif subject.root != tree.root:
            yield f"{subject.root} has no rocmtest binaries, so those in {tree.root} are used"
    if context.gpus.devices and (fault := why_no_probe(options.gpu_probe, tree)):
        yield f"no GPU is probed after a crash: {fault}"
    # HIP finds a program's kernels by the path in /proc/self/maps, which it reads up to a space.
    for root in (options.path(root).resolve() for root in options.ctest or [tree.root]):
        if tree.platform is Platform.AMD and " " in str(root) and not WINDOWS:
            yield (
                f"{root} has a space in its path, from which HIP, as of 6.3, cannot launch kernels "
                "(hipErrorInvalidDeviceFunction)"
            )


def what_is_tested(context: Context) -> Iterator[str]:
    options, subject, tree = context.options, context.subject, context.tree
    has_a_tree = tree.manifest.is_file() or subject.root != options.here
    if options.only_ctest_trees:
        yield f"rocmtest: the CTest tests of {', '.join(options.ctest)}"
    elif not subject.suite_name and (options.has_built_suites or has_a_tree):
        yield f"rocmtest: {'install' if subject.install_mode else 'build'} mode, {subject.root}"
    yield from shipped.header(context)
    yield from cautions(context)
    if subject.project:
        yield f"project: {subject.project.name}"
    elif not tree.bundled and tree.manifest.is_file():
        yield "the build has your own sources, in place of the bundled suites"
    ctest_trees = list(map(options.path, options.ctest))
    yield from (f"project: {each}" for each in map(project_description, ctest_trees) if each)
    for names in dict.fromkeys(filter(None, [tree.sanitizers, *map(sanitizers_in, ctest_trees)])):
        yield f"sanitizers: {','.join(names)}"
    if options.show_config or tree.platform is Platform.AMD:
        yield f"ROCm: {rocm_description(context)}"
    if options.show_config:
        yield from _configuration(context)
    yield f"{'GPU' if context.gpus.gpus else 'no GPU is tested'}: {context.gpus.description}"


def how_it_is_run(context: Context, tier: Tier | None) -> Iterator[str]:
    options = context.options
    if context.wrapper:
        yield f"wrapper: {wrapper_description(context)}"
    if job := options.therock_job:
        yield f"TheRock's job: {job.component}, {job.test_type}, in {job.rocm}"
        yield from filter(None, [job.caution])
    if tier and tier.name:
        source = f"the categories in {tier.file}" if tier.file else "CTest's labels"
        yield f"tier {tier.name} for {tier.arch or 'no architecture'}, by {source}"
    if options.own_shard:
        basis, file = "the history of tests, or else by count", durations_file(context)
        if options.durations_file:
            basis = (
                f"the durations in {file}" if file.exists() else f"count ({file} does not exist)"
            )
        yield f"shard {options.shard}, split by {basis}"
    yield f"output: {context.output}"


def _configuration(context: Context) -> Iterator[str]:
    settings = context.settings
    switches = {
        "ROCPROFSYS_KEEP_TEST_OUTPUT": settings.keep_test_output,
        "ROCPROFSYS_USE_ROCPD": settings.use_rocpd,
        "ROCPROFSYS_VALIDATE_PERFETTO": settings.validate_perfetto,
    }
    shown = {
        "sources": settings.source_dir or sources.ROOT,
        "Python": sys.executable,
        "GPUs": context.machine,
        **{f"probe {p.source}": f"{p.state.value} {p.detail}" for p in context.machine.probes},
        "trace processor": settings.trace_processor or "built-in reader",
        **{name: "ON" if on else "OFF" for name, on in switches.items()},
        **{k: v for k, v in settings.environ.items() if k.endswith("_VISIBLE_DEVICES")},
    }
    return (f"  {name}: {value}".rstrip() for name, value in shown.items())
