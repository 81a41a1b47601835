"""What a run says of its tree, its ROCm and its settings before the first test."""

import sys

import pytest

from rocmtest.engine.runtime import other_hip_runtime
from rocmtest.files import typed_path
from rocmtest.plugin import guarding
from rocmtest.plugin.context import Context, context_of, runs_only_ctest_trees
from rocmtest.process.conventions import WINDOWS
from rocmtest.system.gpu import Platform
from rocmtest.workspace import sources


def cautions(config: pytest.Config) -> list[str]:
    """For both the header and the summary."""
    tree, named = context_of(config).tree, config.option.rocmtest_ctest
    roots = [
        typed_path(config.invocation_params.dir, root).resolve() for root in named or [tree.root]
    ]
    # It finds a program's kernels by the path in /proc/self/maps, which it reads up to a space.
    spaced = [
        f"{root} has a space in its path, from which HIP, as of 6.3, cannot launch kernels "
        "(hipErrorInvalidDeviceFunction)"
        for root in roots
        if tree.platform is Platform.AMD and " " in str(root) and not WINDOWS
    ]
    return [*_borrowing(config), *spaced, *guarding.cautions(config)]


def _borrowing(config: pytest.Config) -> list[str]:
    subject = context_of(config).subject
    if runs_only_ctest_trees(config) or WINDOWS:
        return []
    if not subject.tree.manifest.is_file():
        return ["no build was found, so tests that need rocmtest's own programs are left out"]
    if subject.root == subject.tree.root:
        return []
    return [f"{subject.root} has no rocmtest binaries, so those in {subject.tree.root} are used"]


def rocm_description(context: Context) -> str:
    other = other_hip_runtime(context.settings, context.runtime)
    giver = "Windows" if WINDOWS else "LD_LIBRARY_PATH"
    but = f", but {giver} gives programs the HIP runtime in {other}" if other else ""
    return f"{context.settings.rocm}{but}"


def header(config: pytest.Config) -> list[str]:
    context = context_of(config)
    subject, settings = context.subject, context.settings
    lines = [f"rocmtest: {'install' if subject.install_mode else 'build'} mode, {subject.root}"]
    if runs_only_ctest_trees(config):
        lines = [f"rocmtest: the CTest tests of {', '.join(config.option.rocmtest_ctest)}"]
    lines += cautions(config)
    if subject.project:
        lines.append(f"project: {subject.project.name}")
    elif not subject.tree.bundled and subject.tree.manifest.is_file():
        lines.append("it was built from your own sources, in place of the bundled suites")
    if subject.tree.sanitizers:
        lines.append(f"sanitizers: {','.join(subject.tree.sanitizers)}")
    if config.option.show_config or subject.tree.platform is Platform.AMD:
        lines.append(f"ROCm: {rocm_description(context)}")
    if config.option.show_config:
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
        lines += [f"  {name}: {value}".rstrip() for name, value in shown.items()]
    return lines
