"""The folders that a suite is taken from, and which of their files stay behind."""

import fnmatch
import glob
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rocmtest.workspace.shipping.paths import Mentions, is_below
from rocmtest.workspace.shipping.suite import MANIFEST, TREE, ShippingError

#: Files in these folders are not shipped, because the test machine has its own.
_OF_THE_MACHINE = re.compile(
    r"/(usr|bin|sbin|lib\w*|etc|dev|proc|sys|run|var)(/|$)|/tmp/?$|/opt/(rocm|cuda|nvidia|amdgpu)"
)
_NEVER = re.compile(
    r"\.(git|hg|svn|env|\w+_cache)|__pycache__|rocprof-sys-pytest-output|.*-tests\.pyz"
)
_ONLY_FOR_BUILDING = re.compile(
    r".*\.(o|a|gch|pch|gcno|gcda|ninja|o\.d)|\.ninja_\w+|\.cmake|CMakeFiles|Testing|_deps|Makefile"
    r"|CMakeCache\.txt|compile_commands\.json|DartConfiguration\.tcl|install_manifest\.txt"
    r"|(cmake_(un)?install|CTestTestfile|CPack\w*Config|.*_(include|tests|discovery)(-\w+)?)\.cmake"
)
#: These files mark another build folder, a Python environment or installed tests.
_SIGNS_OF_ANOTHER_TREE = ("CMakeCache.txt", "pyvenv.cfg", "conda-meta", "rocmtest.json", MANIFEST)
#: What runs on the build machine left among the sources: the history, and their output folders.
_HISTORY = re.compile(r"/results/(tests|history|divisions)\.sqlite(-\w+)?$")
_SIGNS_OF_OUTPUT = ("results.json", "report.html", "timeline.pftrace")
_VARIABLE = "_ROCMTEST_ADJUSTMENTS"


@dataclass(frozen=True)
class Adjustments:
    """What the user gave as --include and --exclude."""

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()

    def as_variable(self) -> dict[str, str]:
        """Passes the options to the install script that CMake runs for a rocmtest project."""
        return {_VARIABLE: json.dumps(vars(self))}

    @classmethod
    def read(cls, environ: Mapping[str, str]) -> "Adjustments":
        return cls(**json.loads(environ.get(_VARIABLE, "{}")))


class Roots:
    def __init__(
        self, own: Sequence[str], starts: Sequence[str], adjust: Adjustments, build: str = ""
    ) -> None:
        """`starts` are the folders that a relative --include or --exclude may start from."""
        self._starts = list(dict.fromkeys(map(os.path.realpath, [os.getcwd(), *starts])))
        self._build = build and os.path.realpath(build)
        self._exclude = {_as_pattern(pattern): pattern for pattern in adjust.exclude}
        #: The patterns of --exclude that have matched nothing so far.
        self.unused = set(adjust.exclude)
        self.included = [path for pattern in adjust.include for path in self._matching(pattern)]
        #: The real path of each root, by every way in which that root may be spelled.
        self._real = {name: os.path.realpath(path) for path in own for name in _spellings(path)}
        self._tops = set(self._real.values())
        for path in self.included:
            if not any(is_below(path, root) for root in self._real):
                self._real |= dict.fromkeys(_spellings(path), os.path.realpath(path))
        self._base = os.path.commonpath([os.path.dirname(p) for p in (*self._real.values(),)])
        self._base = os.path.commonpath([self._base, *map(os.path.realpath, starts)])
        self.mentions = Mentions(self._real)

    @property
    def places(self) -> dict[str, str]:
        return {spelling: self.name_of(real) for spelling, real in self._real.items()}

    def name_of(self, path: str) -> str:
        """Returns a path's name in the suite.

        Folders keep their relative places, so `../` works.
        """
        return os.path.normpath(os.path.join(TREE, os.path.relpath(path, self._base)))

    def split(self, path: str) -> tuple[str, str] | None:
        """Splits a path into the real path of its outermost root, and the rest."""
        spelling = min((s for s in self._real if is_below(path, s)), key=len, default=None)
        if spelling is None or (path not in self.included and _is_in_environment(path, spelling)):
            return None
        return self._real[spelling], path[len(spelling) :].lstrip("/")

    def is_excluded(self, path: str) -> bool:
        if not self._exclude:
            return False
        ways = [path, *(os.path.relpath(path, s) for s in self._starts if is_below(path, s))]
        for pattern, as_typed in self._exclude.items():
            # As in .gitignore, a pattern without a slash fits at any depth.
            names = ways if "/" in pattern else [*Path(ways[-1]).parts]
            if any(fnmatch.fnmatchcase(n, p) for n in names for p in (pattern, f"{pattern}/*")):
                self.unused.discard(as_typed)
                return True
        return False

    def is_left_behind(self, path: str) -> bool:
        """Whether this is left out when its folder is shipped.

        A file that a test names is shipped all the same.
        """
        folder, name = os.path.split(path)
        if _NEVER.fullmatch(name) or (name.startswith(".") and folder in self._tops):
            return True
        if self._build and is_below(path, self._build) and _ONLY_FOR_BUILDING.fullmatch(name):
            return True
        is_output = all(os.path.isfile(os.path.join(path, sign)) for sign in _SIGNS_OF_OUTPUT)
        return is_output or bool(_HISTORY.search(path)) or is_another_tree(path)

    def _matching(self, pattern: str) -> list[str]:
        pattern = os.path.expanduser(pattern)
        for start in self._starts if pattern else ():
            as_it_is = list(filter(os.path.exists, [os.path.join(start, pattern)]))
            found = as_it_is or glob.glob(os.path.join(glob.escape(start), pattern), recursive=True)
            if found:
                return sorted(map(os.path.abspath, found))
        raise ShippingError(f"--include {pattern!r} matches nothing in {' or '.join(self._starts)}")


def is_of_the_machine(path: str) -> bool:
    return bool(_OF_THE_MACHINE.match(path))


def is_another_tree(folder: str) -> bool:
    return os.path.isdir(folder) and any(
        os.path.lexists(os.path.join(folder, sign)) for sign in _SIGNS_OF_ANOTHER_TREE
    )


def _spellings(path: str) -> set[str]:
    return {os.path.abspath(path), os.path.realpath(path)}


def _as_pattern(typed: str) -> str:
    return os.path.normpath(os.path.expanduser(typed))


def _is_in_environment(path: str, root: str) -> bool:
    """A virtual environment cannot be moved, even if it lies among the sources."""
    while len(path) > len(root):
        if os.path.isfile(os.path.join(path := os.path.dirname(path), "pyvenv.cfg")):
            return True
    return False
