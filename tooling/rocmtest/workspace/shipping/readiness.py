"""Checks that this machine has what the programs of a shipped suite need."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence

from rocmtest.config.settings import Settings
from rocmtest.workspace.shipping import cmake_copy
from rocmtest.workspace.shipping.loader import libraries_of
from rocmtest.workspace.shipping.working_copy import WorkingCopy


class Readiness:
    def __init__(
        self,
        copy: WorkingCopy,
        settings: Settings,
        environ: Mapping[str, str],
        own_folders: Collection[str],
    ) -> None:
        """`own_folders` are those that any test puts into LD_LIBRARY_PATH."""
        self._copy, self._environ, self._own_folders = copy, environ, sorted(own_folders)
        self._programs = copy.suite.ctest["programs"]
        #: The folders that every test gets at the end of its LD_LIBRARY_PATH.
        self.library_path = self._paths(copy.suite.ctest["library_folders"])
        checked = self._paths({each["like"] for each in self._programs.values() if "like" in each})
        checked = [path for path in checked if ".so" not in os.path.basename(path)]
        missing = self._missing_in(checked)
        # The GPU's runtime may be in another folder than the build machine had it in.
        for folder in _runtime_folders(settings) if missing else ():
            names = {name for each in missing.values() for name in each}
            if any(os.path.exists(os.path.join(folder, name)) for name in names):
                self.library_path.append(folder)
                missing = self._missing_in(list(missing))
        self._missing = missing | self._supply_cmake() | {t: [t] for t in copy.missing_tools}
        self.lacking = sorted({name for names in self._missing.values() for name in names})

    def lacks_for(self, program: str) -> Sequence[str]:
        like = self._facts_of(program).get("like")
        return self._missing.get(str(self._copy.folder / like) if like else program, ())

    def why_unusable(self, program: str) -> str:
        facts = self._facts_of(program)
        if lacking := self.lacks_for(program):
            return f"not run, since this machine lacks {', '.join(lacking)}"
        for path in facts.get("compiled_in", ()):
            if original := self._original_of(path):
                return (
                    f"{path} is compiled into {program} or its libraries, so this test could use "
                    f"the original tree {original}; move that tree away, or pass the path on the "
                    "test's command line"
                )
        return str(facts.get("fault", ""))

    def _facts_of(self, program: str) -> Mapping[str, str]:
        name = os.path.relpath(os.path.realpath(program), self._copy.folder)
        facts: Mapping[str, str] = self._programs.get(name, {})
        return facts

    def _original_of(self, path: str) -> str | None:
        """Returns the original tree if the path leads into it.

        An output file need not exist yet.
        """
        tops = (top for top in self._copy.suite.places if path.startswith(top))
        is_there = os.path.exists(path) or os.path.isdir(os.path.dirname(path))
        return next(filter(os.path.exists, tops), None) if is_there else None

    def _supply_cmake(self) -> dict[str, list[str]]:
        """Gives the shipped CMake the spare libraries that this machine lacks.

        Returns what is still missing. A spare library may need further ones, so this repeats.
        """
        folder, files = self._copy.folder, self._copy.suite.files
        programs = self._paths(name for name in files if name.startswith(f"{cmake_copy.BIN}/"))
        supplied, linked = folder / f"{cmake_copy.SPARE_LIBRARIES}-in-use", set[str]()
        while True:
            missing = self._missing_in(programs)
            names = {name for each in missing.values() for name in each} - linked
            if not (spare := {n for n in names if f"{cmake_copy.SPARE_LIBRARIES}/{n}" in files}):
                return missing
            supplied.mkdir(exist_ok=True)
            for name in (name for name in spare if not (supplied / name).exists()):
                (supplied / name).symlink_to(folder / cmake_copy.SPARE_LIBRARIES / name)
            self.library_path += [] if linked else [str(supplied)]
            linked |= spare

    def _missing_in(self, programs: Sequence[str]) -> dict[str, list[str]]:
        folders = [*self._own_folders, self._environ.get("LD_LIBRARY_PATH"), *self.library_path]
        environ = {**self._environ, "LD_LIBRARY_PATH": ":".join(filter(None, folders))}
        return libraries_of(programs, environ).missing

    def _paths(self, names: Iterable[str]) -> list[str]:
        return [str(self._copy.folder / name) for name in sorted(names)]


def _runtime_folders(settings: Settings) -> list[str]:
    cuda = filter(None, [*map(settings.environ.get, ("CUDA_PATH", "CUDA_HOME")), "/usr/local/cuda"])
    return [str(settings.rocm.lib), *(os.path.join(home, "lib64") for home in cuda)]
