"""Divides a command line into CTest's flags and our own options."""

import re
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rocmtest.errors import SettingError
from rocmtest.model import ANCHORS, path_in
from rocmtest.run.option_table import PYTESTS, our_options

# Commas divide the flags. The first of a flag's spellings is the one that the code uses.
_WITH_A_VALUE = """
    -R --tests-regex, -E --exclude-regex, -L --label-regex, -LE --label-exclude,
    -I --tests-information, -FA --fixture-exclude-any, -FS --fixture-exclude-setup,
    -FC --fixture-exclude-cleanup, --tests-from-file, --exclude-from-file, -C --build-config,
    --test-dir --build-dir, --no-tests, --preset, --presets-file, --timeout, --repeat,
    --repeat-until-fail, --stop-time, --schedule-random-seed, --resource-spec-file, --test-load,
    --interactive-debug-mode, -O --output-log, --output-junit, --max-width -W,
    --test-output-size-passed, --test-output-size-failed, --test-output-truncation, --overwrite,
    -T --test-action, -M --test-model, -D --dashboard, --group --track, -A --add-notes,
    --extra-submit, --http-header, --submit-index, --source-dir"""
#: -U takes a value from CMake 3.31 on, and none before.
_WITH_OR_WITHOUT = "-j --parallel, -U --union"
_SWITCHES = """
    --rerun-failed, --stop-on-failure, --schedule-random, --output-on-failure, -V --verbose,
    -VV --extra-verbose, -Q --quiet, --progress, --no-label-summary, --no-subproject-summary,
    --no-compress-output, --force-new-ctest-process, --tomorrow-tag, --http1.0, -F, --debug,
    --show-line-numbers, --out-of-date"""
#: With one of these flags, the command is passed to the real ctest, so we need not parse the rest.
_RUNS_NO_TEST_OF_A_TREE = re.compile(
    r"-N|--show-only|--print-labels|--list-presets|-S[PR]?|--script(-new-process|-run)?"
    r"|--build-and-test|--?version|/V|--?help(-[a-z-]+)?|-[hH]|--?usage|/\?|--copyright|--license"
    r"|--launch|--instrument|--(start|collect|wait-and-collect)-instrumentation"
)


def _spellings(table: str) -> dict[str, str]:
    return {each: flags.split()[0] for flags in table.split(",") for each in flags.split()}


_VALUED, _OPTIONAL = _spellings(_WITH_A_VALUE), _spellings(_WITH_OR_WITHOUT)
_ALL = _VALUED | _OPTIONAL | _spellings(_SWITCHES)


@dataclass
class Flags:
    #: CTest's flags in their order, each with its value or an empty one.
    given: list[tuple[str, str]] = field(default_factory=list)
    #: What follows `--`.
    for_tests: list[str] = field(default_factory=list)
    #: Our own options and the ids of tests, and the flags that neither of us knows.
    ours: list[str] = field(default_factory=list)
    #: Words that belong to no flag.
    stray: list[str] = field(default_factory=list)
    #: The variables of a preset.
    variables: dict[str, str] = field(default_factory=dict)
    #: The environment with those variables applied. CTest's variables stand in for some flags.
    environ: Mapping[str, str] = field(default_factory=dict)
    #: The flag that makes this a command for the real ctest, if there is one.
    for_real_ctest: str = ""

    def __contains__(self, flag: str) -> bool:
        return bool(self.all(flag))

    def all(self, flag: str) -> list[str]:
        return [value for name, value in self.given if name == flag]

    def last(self, flag: str) -> str:
        return next(reversed(self.all(flag)), "")

    def has(self, flag: str, variable: str) -> bool:
        return flag in self or is_on(self.environ.get(variable, ""))

    def without(self, *flags: str) -> list[tuple[str, str]]:
        return [pair for pair in self.given if pair[0] not in flags]

    def only(self, *flags: str) -> list[tuple[str, str]]:
        return [pair for pair in self.given if pair[0] in flags]

    @property
    def may_find_no_tests(self) -> bool:
        what = "--no-tests" if "--no-tests" in self else "CTEST_NO_TESTS_ACTION"
        action = self.last("--no-tests") or self.environ.get(what) or "error"
        if action not in ("error", "ignore"):
            raise SettingError(f"{what} must be error or ignore, not {action!r}")
        return action == "ignore"

    def whole_number(self, flag: str) -> int | None:
        return whole_number(flag, self.last(flag)) if flag in self else None


def whole_number(what: str, text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text.strip()):
        raise SettingError(f"{what} must be a whole number, not {text[:80]!r}")
    return int(text)


def is_on(value: str) -> bool:
    """Says whether CMake would take the value as true."""
    is_off = value.upper() in ("", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND")
    return not (is_off or value.endswith("-NOTFOUND"))


def as_words(given: Iterable[tuple[str, str]]) -> list[str]:
    """Returns the flags as arguments, in the spelling that every version of ctest reads."""
    words = []
    for flag, value in given:
        if flag == "--no-tests":
            words.append(f"{flag}={value}")
        elif flag == "-U":
            words += [flag, "ON"]
        else:
            words += [flag, value] if flag in _VALUED or value else [flag]
    return words


def read(arguments: Sequence[str], environ: Mapping[str, str]) -> Flags:
    flags, words, takes_value = Flags(environ=environ), deque(arguments), _our_flags()
    while words and not flags.for_real_ctest:
        word = words.popleft()
        name, attached = _divided(word)
        if word == "--":
            flags.for_tests, words = list(words), deque()
        elif _RUNS_NO_TEST_OF_A_TREE.fullmatch(name):
            flags.for_real_ctest = name
        elif name in _ALL and (attached is None or name in _VALUED or name in _OPTIONAL):
            flags.given.append((_ALL[name], _value(name, words) if attached is None else attached))
        elif takes_value.get(word) and words:
            flags.ours += [word, words.popleft()]
        elif word.startswith("-") or path_in(word) == ANCHORS["ctest"]:
            flags.ours.append(word)
        else:
            flags.stray.append(word)
    return flags


def _our_flags() -> dict[str, bool]:
    """Returns each of our own flags, and whether it takes a value."""
    options = (*our_options(), *PYTESTS.items())
    return {flag: "metavar" in option for flags, option in options for flag in flags.split()}


def _divided(word: str) -> tuple[str, str | None]:
    """Splits an argument into its flag and the value that is attached to it."""
    if found := re.fullmatch(r"(?s)(-j)([0-9].*)|(-D)([^= ].*)|(-[\w.-]+|/V)[= ](.*)", word):
        name, value = (each for each in found.groups() if each is not None)
        return name, value
    return word, None


def _value(flag: str, words: deque[str]) -> str:
    if flag in _OPTIONAL:
        return words.popleft() if words and not re.match(r"-\D", words[0]) else ""
    if flag not in _VALUED:
        return ""
    # A script's empty variable leaves the next flag where the value should be.
    if not words or _divided(words[0])[0] in _ALL:
        raise SettingError(f"{flag} needs a value")
    return words.popleft()
