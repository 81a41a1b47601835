"""Runs one HIT test and judges it, in the same way for pytest and for CTest."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rocmtest.kinds.hit.catalog import Catalog, HitTest, data_in, failures_folder
from rocmtest.model import Outcome
from rocmtest.process import CannotStart, Finished, Log

#: CTest's default, which the trees were written against.
TIMEOUT_SECONDS = 1500.0
_SKIP_CODE = 127
# The look-behind comes second so that the search can skip ahead to the word.
_PASSED = re.compile(r"PASSED(?<![A-Za-z]PASSED)(?![A-Za-z])")
_SKIP_REASON = re.compile(r"SKIPPED: *(.{1,200})")
# The dynamic loader and the shell exit with 127 too.
_NEVER_STARTED = re.compile(
    r"(?m)error while loading shared libraries: .{1,500}|symbol lookup error: .{1,500}"
    r"|: (?:line )?\d+: .{1,500}: (?:command not found|not found|No such file or directory)$"
    r"|env: .{1,500}: No such file or directory$"
)


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reason: str = ""


def judge(finished: Finished) -> Verdict:
    program = Path(finished.command[0]).name
    if finished.timed_out:
        return Verdict(Outcome.FAILED, f"{finished.command_line} {finished.ending}")
    if finished.returncode == _SKIP_CODE:
        if cause := finished.log.search(_NEVER_STARTED):
            return Verdict(Outcome.FAILED, f"{program} could not run: {cause[0].lstrip(': ')}")
        said = finished.log.search(_SKIP_REASON)
        return Verdict(Outcome.SKIPPED, said[1].strip() if said else "the program exited with 127")
    printed = finished.log.search(_PASSED)
    if finished.ok and printed:
        return Verdict(Outcome.PASSED)
    if printed:
        return Verdict(Outcome.FAILED, f"{program} printed PASSED but {finished.ending}")
    joint = "but" if finished.ok else "and"
    return Verdict(Outcome.FAILED, f"{program} {finished.ending} {joint} did not print PASSED")


@dataclass(frozen=True)
class Launcher:
    tree_root: Path
    catalog: Catalog

    @cached_property
    def build_root(self) -> Path:
        return self.tree_root / self.catalog.build_root

    @cached_property
    def data(self) -> list[Path]:
        return data_in(self.build_root)

    @cached_property
    def _failed_steps(self) -> dict[str, Path]:
        folder = failures_folder(self.tree_root, self.catalog.group)
        return {path.name: path for path in folder.glob("*")}

    def command(self, test: HitTest) -> list[str]:
        # The original always passes a lone space first. Some tests need it when there is no
        # other argument; others misread their numbers because of it.
        return [str(self.build_root / test.executable), *(test.args or [" "])]

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        hip_path = self.catalog.hip_path
        wanted = hip_path and "HIP_PATH" not in inherited and Path(hip_path).is_dir()
        return {"HIP_PATH": hip_path} if hip_path and wanted else {}

    def build_failure(self, test: HitTest) -> Verdict | None:
        records = [self._failed_steps[step] for step in test.steps if step in self._failed_steps]
        if messages := [text for path in records if (text := Log(path).excerpt())]:
            return Verdict(Outcome.FAILED, "\n".join(messages))
        if records:
            cause = "was not built from its current sources; build the target build_tests"
        elif not (self.build_root / test.executable).is_file():
            cause = "is missing; build again" if test.steps else "is never built"
        else:
            return None
        return Verdict(Outcome.FAILED, f"{test.executable} {cause}")

    def run(self, test: HitTest, cwd: Path, start: Callable[[list[str]], Finished]) -> Verdict:
        """`start` runs a command in `cwd`."""
        try:
            with _linked(self.data, cwd):
                return judge(start(self.command(test)))
        except CannotStart as error:
            return Verdict(Outcome.FAILED, str(error))


@contextlib.contextmanager
def _linked(paths: Sequence[Path], folder: Path) -> Iterator[None]:
    """The links go afterwards, or archiving the output would take the whole build along."""
    links = [folder / path.name for path in paths]
    for link, path in zip(links, paths, strict=True):
        link.symlink_to(path)
    try:
        yield
    finally:
        for link in links:
            if link.is_symlink():
                link.unlink()
