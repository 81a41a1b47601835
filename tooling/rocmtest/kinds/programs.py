"""Programs that have many cases: those that CMake registered, or those that the user named."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from rocmtest.engine.sandbox import Sandbox
from rocmtest.errors import RocmtestError
from rocmtest.files import damage_named, read_versioned, typed_path
from rocmtest.kinds.base import shortest_name
from rocmtest.process import CannotStart, Finished
from rocmtest.process.conventions import program_at
from rocmtest.workspace.tree import Tree

#: This is the timeout for each case. It is above the isolated runner's default, so that the runner
#: can say which of its own cases hung.
TIMEOUT_SECONDS = 600.0
LISTING_SECONDS = 120.0
NO_GOOGLETEST = (
    "GoogleTest was not found when the tests were built; "
    "install it (Debian: apt-get install libgtest-dev) and run `rocmtest build` again"
)
#: This is the format of the lists that tooling/cmake/RocmTestFrameworks.cmake writes.
_FORMAT = 1
_SHOWN_BYTES = 8192
_HEAD_START_SECONDS = 0.1
T = TypeVar("T")
U = TypeVar("U")


class ProgramError(RocmtestError):
    """A program cannot be run as its framework's, or its cases cannot be listed."""


@dataclass(frozen=True, eq=False)
class Program:
    name: str
    #: This is None if the program was not built because GoogleTest was missing.
    path: Path | None
    args: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    #: Each marker is written as NAME or NAME=NUMBER.
    markers: tuple[str, ...] = ()
    timeout: float | None = None
    #: The build tree or prefix that it is registered in.
    tree: Path | None = None

    @property
    def cwd(self) -> str:
        """Returns the working folder, or an empty string if it is the sandbox's."""
        return ""

    def variables(self, sandbox: Sandbox) -> Mapping[str, str]:
        return self.environment

    def run(
        self,
        sandbox: Sandbox,
        flags: Sequence[str],
        env: Mapping[str, str] | None = None,
        last_progress: Callable[[], float] | None = None,
    ) -> Finished:
        """Runs the program. Our flags come last, so that they override the same ones in `args`."""
        command, env = [str(self.path), *self.args, *flags], {**self.environment, **(env or {})}
        return sandbox.run(command, env=env, last_progress=last_progress)

    def refuse_if_unusable(self) -> None:
        from rocmtest.workspace.outdated import why_outdated_anywhere, why_unusable

        assert self.path
        fault = why_unusable(self.tree, self.path)
        if fault := fault or ("" if self.tree else why_outdated_anywhere(self.path)):
            raise ProgramError(fault)

    def listing_error(self, fault: str, finished: Finished) -> ProgramError:
        return ProgramError(f"{self.path} {fault}\n{finished.log.excerpt(_SHOWN_BYTES)}".rstrip())


def side_by_side(first: Callable[[], T], second: Callable[[], U]) -> tuple[T, U]:
    """Calls two functions at once, each of which starts a program that may take seconds.

    The second begins when the first has ended, or has had a short head start.
    """
    import threading

    answers: list[U | Exception] = []
    has_ended = threading.Event()

    def ask() -> None:
        has_ended.wait(_HEAD_START_SECONDS)
        try:
            answers.append(second())
        except Exception as error:
            answers.append(error)

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    try:
        answer = first()
    except Exception:
        thread.join()
        raise
    has_ended.set()
    thread.join()
    if isinstance(answers[0], Exception):
        raise answers[0]
    return answer, answers[0]


def registered_in(tree: Tree, kind: str) -> list[Program]:
    path = tree.tests_dir / f"{kind}.json"
    place = "installed" if tree.installed else "built"
    with damage_named(path):
        entries = read_versioned(path, _FORMAT)["programs"] if path.is_file() else []
        return [
            Program(
                entry["name"],
                tree.root / entry[place] if entry[place] else None,
                tuple(entry["args"]),
                dict(setting.split("=", 1) for setting in entry["environment"]),
                tuple(entry["markers"]),
                entry.get("timeout"),
                tree.root,
            )
            for entry in entries
        ]


def named_by_user(
    flag: str, words: Sequence[str], args: Sequence[str], here: Path
) -> list[Program]:
    named = (typed_path(here, word) for word in words)
    paths = list(dict.fromkeys(Path(program_at(path) or path) for path in named))
    for path in paths:
        if not program_at(path):
            fault = "is not an executable file" if path.exists() else "does not exist"
            raise ProgramError(f"{flag}: {path} {fault}")
    return [Program(shortest_name(path, paths), path, tuple(args)) for path in paths]


def path_of_built(tree: Tree, name: str) -> Path:
    """Returns the path of a program from rocmtest_add_program."""
    from rocmtest.workspace.outdated import why_unusable

    __tracebackhide__ = True
    if not (path := tree.program(name)):
        raise CannotStart(
            f"{tree.root} has no program {name!r} (it has {', '.join(tree.programs) or 'none'}); "
            "name it in rocmtest_add_program and build again"
        )
    if not path.is_file():
        raise CannotStart(why_unusable(None, path))
    return path
