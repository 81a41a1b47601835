"""Breaks a plan into build steps, each a shell script.

Directive text goes only into these scripts, so CMake and Ninja never get to interpret it. A step
that fails leaves its output in a file, from which its tests later fail with the same message.
That file is empty from when the step falls due until it ends.
"""

import hashlib
import os
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from pathlib import Path

from rocmtest.kinds.hit.plan import Plan, Target, expand
from rocmtest.kinds.hit.scan import Root
from rocmtest.kinds.hit.selection import Selection
from rocmtest.kinds.hit.shell import shell_line
from rocmtest.workspace.sources import HELPERS
from rocmtest.workspace.toolchain import Toolchain


@dataclass(frozen=True)
class Places:
    build_root: Path
    #: Scripts, objects and stamps.
    scratch: Path
    failures: Path

    @property
    def sources_digest(self) -> Path:
        return self.scratch / "sources.digest"

    def file(self, step: str, extension: str) -> Path:
        return self.scratch / f"{step}.{extension}"


@dataclass
class Step:
    id: str
    title: str
    command: str
    #: `o` for an object; `done` for a stamp that stands for outputs with names of the user's.
    extension: str
    after: list["Step"] = field(default_factory=list, repr=False)
    target: Target | None = None


def step_id(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def build_steps(
    plan: Plan, roots: Sequence[Root], selection: Selection, toolchain: Toolchain, places: Places
) -> list[Step]:
    includes = [f"-I{folder}" for folder in (*(root.path for root in roots), HELPERS)]
    objects: dict[str, Step] = {}
    by_name: dict[str, list[Step]] = defaultdict(list)
    for target in plan.targets:
        # Same-named commands may write the same file, so they take turns.
        twins = by_name[target.name]
        identity = step_id(target.name, len(twins))
        step = Step(identity, f"Making {target.name}", "", "done", [*twins], target)
        twins.append(step)
        if target.is_command:
            step.command = _recording_outputs(shell_line(target, toolchain), identity, places)
            continue
        options = [*includes, *expand(selection.compile_options(target.directive), target.file)]
        parts = [_object(source, options, target, toolchain, places) for source in target.sources]
        parts = [objects.setdefault(part.id, part) for part in parts]
        step.after += parts
        link = [str(toolchain.hipcc), *(str(places.file(part.id, "o")) for part in parts)]
        link += ["-o", target.name, *expand(selection.link_options(target.directive), target.file)]
        step.title, step.command = f"Linking {target.name}", shlex.join(link)
    finals = [step for twins in by_name.values() for step in twins]
    for step in finals:
        assert step.target
        first = [needed for name in step.target.depends for needed in by_name[name]]
        for part in (step, *(part for part in step.after if part.extension == "o")):
            part.after += [needed for needed in first if all(needed is not s for s in part.after)]
    return [*objects.values(), *finals]


def _object(
    source: str, options: list[str], target: Target, toolchain: Toolchain, places: Places
) -> Step:
    """Makes the step that compiles a source. Targets that compile it alike share that step."""
    identity = step_id(source, options, target.depends)
    command = [str(toolchain.hipcc), *options, "-MD", "-MF", str(places.file(identity, "d"))]
    command += ["-c", source, "-o", str(places.file(identity, "o"))]
    return Step(identity, f"Compiling {os.path.basename(source)}", shlex.join(command), "o")


def _recording_outputs(line: str, step: str, places: Places) -> str:
    """Makes the line record what it creates in the build root, which is what we install."""
    before, made = (shlex.quote(str(places.file(step, name))) for name in ("before", "made"))
    return (
        f"ls -A >{before}; sh -c {shlex.quote(line)}; status=$?\n"
        f"ls -A | grep -vxFf {before} >>{made}; exit $status"
    )


def script(step: Step, places: Places) -> str:
    log, output, failure = (
        shlex.quote(str(path))
        for path in (
            places.file(step.id, "log"),
            places.file(step.id, step.extension),
            places.failures / step.id,
        )
    )
    folder = shlex.quote(os.path.dirname(step.target.name) if step.target else ".")
    return (
        f"cd {shlex.quote(str(places.build_root))} && mkdir -p {folder} || exit\n"
        f": >{failure}\n"
        f"if ({step.command}) >{log} 2>&1; then\n"
        f"  cat {log}; rm -f {failure}; touch {output}\n"
        "else\n"
        f"  {{ printf '%s failed:\\n' {shlex.quote(step.title)}; cat {log}; }} | tee {failure}\n"
        f"  rm -f {output}; exit 1\n"
        "fi\n"
    )


def steps_by_program(plan: Plan, steps: Sequence[Step]) -> dict[tuple[str, str], list[str]]:
    """Maps each test's file and executable to the steps whose failure fails that test."""
    named = {step.target.name: step for step in steps if step.target}
    commands: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        if step.target and step.target.is_command:
            commands[step.target.file.path].append(step)
    programs: dict[str, set[str]] = defaultdict(set)
    for test in plan.tests:
        programs[test.file.path].add(test.executable)

    def makers(executable: str, among: Iterable[Step]) -> list[Step]:
        return [step for step in among if step.target and step.target.makes(executable)]

    every_command = [step for group in commands.values() for step in group]
    result = {}
    for path, executables in programs.items():
        # A command that makes no test's program makes something they open, like a code object.
        taken = {step.id for program in executables for step in makers(program, commands[path])}
        shared = [step for step in commands[path] if step.id not in taken]
        for program in executables:
            own = [named[program]] if program in named else makers(program, every_command)
            result[path, program] = [step.id for step in with_prerequisites(own + shared)]
    return result


def with_prerequisites(steps: Iterable[Step]) -> list[Step]:
    """Returns the steps with their prerequisites, each after those that it needs."""
    found: dict[str, Step] = {}
    waiting = list(steps)
    for step in waiting:
        if step.id not in found:
            found[step.id] = step
            waiting += step.after
    needs = {step.id: [needed.id for needed in step.after] for step in found.values()}
    return [found[identity] for identity in TopologicalSorter(needs).static_order()]
