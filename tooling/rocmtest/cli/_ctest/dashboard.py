"""The dashboard steps that -T and -D ask for. We run the Test step, and ctest runs the others."""

import re
from typing import NamedTuple

from rocmtest.cli._ctest.flags import Flags, as_words
from rocmtest.errors import SettingError

#: The steps are in the order in which ctest runs them.
_STEPS = "start update configure build test coverage memcheck notes submit".split()  # noqa: SIM905
_WHOLE = ("start", "configure", "build", "test", "coverage", "submit")
_OF_A_MEMORY_CHECK = ("start", "configure", "build", "memcheck", "coverage", "submit")
_MODE = re.compile(r"(Experimental|Nightly|Continuous|(?=MemoryCheck))(\w*)")
#: These mean something only to a dashboard's steps.
FOR_DASHBOARDS = ("--group", "--http-header", "--submit-index", "--tomorrow-tag", "--http1.0")
_FOR_EVERY_STEP = (
    *("--test-dir", "--source-dir", "--preset", "--presets-file", "--overwrite", "-C", "-M"),
    *("-V", "-VV", "-Q", "--debug", "--no-compress-output", *FOR_DASHBOARDS),
)
_NOT_FOR_MEMCHECK = ("-T", "-D", "-A", "--extra-submit", "-O", "--output-junit")


class Dashboard(NamedTuple):
    steps: list[str]
    #: The flags that every step gets.
    common: list[tuple[str, str]]
    #: These flags take effect only once, after the tests.
    closing: list[tuple[str, str]]

    def before_the_tests(self) -> list[str]:
        """Returns ctest's arguments for the earlier steps.

        If there are none, it asks for Notes, which does nothing but start the dashboard's tag.
        """
        return self._words(self.steps[: self.steps.index("test")] or ["notes"], [])

    def after_the_tests(self) -> list[str]:
        steps = self.steps[self.steps.index("test") + 1 :]
        return self._words(steps or ["notes"], self.closing) if steps or self.closing else []

    def _words(self, steps: list[str], more: list[tuple[str, str]]) -> list[str]:
        return as_words([*self.common, *more, *(("-T", step) for step in steps)])


def dashboard_of(flags: Flags) -> Dashboard | None:
    steps = {step.lower() for step in flags.all("-T")}
    if unknown := steps - {*_STEPS, "all"}:
        raise SettingError(f"-T takes one of {', '.join(_STEPS)} and all, not {min(unknown)!r}")
    closing = flags.only("-A", "--extra-submit")
    common = flags.only(*_FOR_EVERY_STEP)
    for value in flags.all("-D"):
        if "=" in value:
            common.append(("-D", value))
        else:
            model, of_mode = _mode(value)
            common.append(("-M", model))
            steps.update(of_mode)
    if not (steps or closing or "-M" in flags):
        return None
    if steps & {"memcheck", "all"}:  # That step selects and runs tests too.
        common += flags.without(*_FOR_EVERY_STEP, *_NOT_FOR_MEMCHECK)
    return Dashboard([step for step in _STEPS if step in steps or "all" in steps], common, closing)


def _mode(name: str) -> tuple[str, tuple[str, ...]]:
    """Returns the model and the steps of a mode such as Nightly or ExperimentalTest."""
    found = _MODE.fullmatch(name)
    model, step = (found[1] or "Experimental", found[2].lower()) if found else ("", "unknown")
    if step in _STEPS or step == "purify":
        return model, (step.replace("purify", "memcheck"),)
    if step not in ("", "memorycheck"):
        raise SettingError(f"-D takes NAME=VALUE or a mode such as ExperimentalTest, not {name!r}")
    update = () if model == "Experimental" else ("update",)
    return model, (*(_OF_A_MEMORY_CHECK if step else _WHOLE), *update)
