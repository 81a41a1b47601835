"""Writes the CMake code that runs a tree's build steps and registers its tests."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rocmtest.kinds.hit.catalog import Catalog
from rocmtest.kinds.hit.steps import Places, Step, step_id
from rocmtest.kinds.hit.under_ctest import CTEST_SKIP
from rocmtest.workspace.cmake import quoted
from rocmtest.workspace.stage import RUN_HIT


def _argument(text: object) -> str:
    """Quotes a text for a place in which CMake also evaluates generator expressions."""
    return quoted(str(text).replace("$<", "$<1:$><"))


def _plain(text: str, also: str = "") -> str:
    return re.sub(rf"[^A-Za-z0-9_.+{also}-]", "_", text)


def build_rules(steps: Sequence[Step], places: Places, hipcc: Path) -> Iterator[str]:
    def output(step: Step) -> str:
        return quoted(places.file(step.id, step.extension))

    targets = _target_names(steps)
    for step in steps:
        script = quoted(places.file(step.id, "sh"))
        inputs = [script, quoted(hipcc), *map(output, step.after)]
        if step.target and step.target.is_command:
            inputs.append(quoted(places.sources_digest))
        depfile = f" DEPFILE {quoted(places.file(step.id, 'd'))}" if step.extension == "o" else ""
        yield (
            f"add_custom_command(OUTPUT {output(step)} COMMAND sh {script}{depfile}\n"
            f'  DEPENDS {" ".join(inputs)}\n  COMMENT "{_plain(step.title, " /")}" VERBATIM)'
        )
        if step.id in targets:
            yield f"add_custom_target({targets[step.id]} DEPENDS {output(step)})"
    for step in steps:
        first = [targets[needed.id] for needed in step.after if needed.id in targets]
        if step.id in targets and first:
            yield f"add_dependencies({targets[step.id]} {' '.join(first)})"
    yield from _folder_targets(steps, targets)


def _target_names(steps: Sequence[Step]) -> dict[str, str]:
    """Names the steps' targets. A shared object gets one too, or Make would race to build it."""
    users = Counter(needed.id for step in steps for needed in step.after)
    taken = {_dotted(folder) for step in steps if step.target for folder in _folders(step)}
    names = {}
    for step in steps:
        if step.target:
            name = _dotted(step.target.name)
            names[step.id] = f"{name}.{step.id}" if name in taken else name
            taken.add(name)
        elif users[step.id] > 1:
            names[step.id] = f"hit-object.{step.id}"
    return names


def _dotted(name: str) -> str:
    return _plain(name.replace("/", "."))


def _folders(step: Step) -> list[str]:
    assert step.target
    parts = step.target.file.folder.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]


def _folder_targets(steps: Sequence[Step], targets: dict[str, str]) -> Iterator[str]:
    members: dict[str, list[str]] = defaultdict(list)
    for step in steps:
        if step.target:
            everything = "build_perf" if step.target.file.root.performance else "build_tests"
            for group in (everything, *map(_dotted, _folders(step))):
                members[group].append(targets[step.id])
    for group, names in members.items():
        yield f"if(NOT TARGET {group})\n  add_custom_target({group})\nendif()"
        yield f"add_dependencies({group} {' '.join(names)})"


def failure_rules(command_ids: Iterable[str], places: Places) -> Iterator[str]:
    """Yields rules that fail each build if a CMAKECMD failed at configure time."""
    for identity in dict.fromkeys(command_ids):
        if (record := places.failures / identity).exists():
            name = f"hit-cmakecmd.{step_id(places.scratch.name, identity)}"
            yield f"add_custom_target({name} COMMAND cat {quoted(record)} COMMAND false VERBATIM)"
            yield f"add_dependencies(build_tests {name})"


def test_rules(catalog: Catalog, tree_root: Path, tests_dir: Path) -> Iterator[str]:
    """Yields the tests for CTest. Each runs through a script that gives our own verdict."""
    for test in catalog.tests:
        name = quoted(test.name)
        only_when_asked = " CONFIGURATIONS performance" if test.performance else ""
        script = (sys.executable, "-S", tests_dir / RUN_HIT)
        words = (*script, *catalog.ctest_words(tree_root, tests_dir, test))
        yield f"add_test(NAME {name}{only_when_asked} COMMAND {' '.join(map(_argument, words))})"
        yield f"set_tests_properties({name} PROPERTIES SKIP_RETURN_CODE {CTEST_SKIP})"


def reconfigure_rule(paths: Iterable[str], links: Path) -> str:
    """Makes CMake watch the paths, through a link if a CMake list or Ninja cannot hold one."""
    watched = []
    for path in paths:
        if re.search(r"[^\w./+ -]", path, re.ASCII):
            link = links / step_id(path)
            if not link.is_symlink():
                links.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path)
            path = str(link)
        watched.append(f"\n  {quoted(path)}")
    return f"set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS{''.join(watched)})"
