"""Tells whether what would be shipped from a build folder is older than its sources."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from rocmtest.workspace.build_inputs import BuildInputs, modified_at, text_of
from rocmtest.workspace.copies import Copies
from rocmtest.workspace.ninja import Ninja
from rocmtest.workspace.outdated import inputs_of, inspection_of, outdated_words


def stale_files(build: Path, config: str, paths: Iterable[str]) -> dict[str, str]:
    """Returns the reason for each of these files that is out of date."""
    if not (inspection := inspection_of(inputs_of(build, config))):
        return {}
    causes = {path: inspection.why_outdated(build, Path(path)) for path in sorted(paths)}
    return {path: cause for path, cause in causes.items() if cause}


def why_tests_are_outdated(build: Path, config: str) -> str:
    """An edit of a CMakeLists.txt may add tests or change their commands."""
    if not (inputs := inputs_of(build, config)):
        return ""
    made = modified_at(inputs.path("CMakeFiles/cmake.check_cache"))
    read = (p for p in _read_by_cmake(inputs) if inputs.counts(p) and not inputs.is_built(p))
    sources = (path for path in read if not re.search(r"/CMake(Cache\.txt$|Files/)", path))
    cause = made and Copies(inputs).first_edit(made, sources)
    return outdated_words(f"the list of tests in {build}", cause) if cause else ""


def _read_by_cmake(inputs: BuildInputs) -> list[str]:
    if inputs.generator.startswith("Ninja"):
        graph = Ninja(inputs)
        manifests = filter(
            graph.makes, map(inputs.path, ("build.ninja", "CMakeFiles/common.ninja"))
        )
        return [path for each in manifests for path in graph.needs(each) if os.path.exists(path)]
    text = text_of(inputs.path("CMakeFiles/Makefile.cmake"))
    listed = text.partition("set(CMAKE_MAKEFILE_DEPENDS")[2].partition("\n  )")[0]
    return list(map(inputs.path, re.findall(r'(?m)^  "(.*)"$', listed)))
