"""The config file, which says by name pattern how tests run and which may fail."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from rocmtest.config import conditions
from rocmtest.config.conditions import Conditions
from rocmtest.config.fields import Field, FieldError
from rocmtest.config.limits import DEEPEST, TOO_DEEP, hint_on, read_at_most, shallow
from rocmtest.errors import SchedulingError
from rocmtest.files import typed_path
from rocmtest.model import ENDINGS, Bounds, Excuse
from rocmtest.model.resources import bytes_in
from rocmtest.process.conventions import is_path, split_words

CONFIG_NAME = "rocmtest.toml"
#: This value of `batch` chooses a size that keeps every slot busy.
AUTO = 0
#: These markers make a test skip where the profiler's suite would. Only pytest's door obeys them.
PROFILER_MARKERS = frozenset(
    ["rocprofsys", "mpi", "build_only", "amd_gpu", "rocm_min_version", "run_if_gpu_category"]
)
_EXCUSES = ("xfail", "skip", "quarantine")
_KEYS = (
    *("match", "ids", "gpus", "heavy", "exclusive", "slow", "timeout", "wrapper"),
    *("reruns", "markers", "env", "batch", "minimum", "maximum", "ending", "gpu_memory"),
    *(*_EXCUSES, *conditions.KEYS),
)
_MOST_RERUNS = 1000
_MARKER = re.compile(r"([A-Za-z][A-Za-z0-9_]*)(=[0-9]{1,9})?")
#: These would excuse a test without a reason, or need arguments.
_NOT_MARKERS = {"xfail", "skip", "skipif", "flaky", "parametrize", "usefixtures", "filterwarnings"}
_LARGEST_MIB = 1
# tomllib's time and memory grow with the square of the length of a key such as a.b.c.
_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){{{DEEPEST}}}"""
)


@dataclass(frozen=True, eq=False)
class Rule:
    #: The rule applies to the tests that any of these patterns fits.
    match: tuple[str, ...]
    #: The rule's file, and its number in that file.
    entry: str = ""
    gpus: int | None = None
    #: The amount as it was written, such as 4GiB.
    gpu_memory: str = ""
    heavy: bool = False
    exclusive: bool = False
    timeout: float | None = None
    slow: bool = False
    #: An empty wrapper removes the one that an earlier rule gave.
    wrapper: tuple[str, ...] | None = None
    excuse: Excuse | None = None
    #: The ending that its xfail expects, if that is no ordinary failure.
    ending: str = ""
    reruns: int | None = None
    #: Each marker is written as NAME or NAME=NUMBER.
    markers: tuple[str, ...] = ()
    env: tuple[tuple[str, str], ...] = ()
    batch: int | None = None
    bounds: Bounds = (None, None)
    conditions: Conditions = Conditions()  # noqa: RUF009
    #: The rule also applies to the tests with exactly these ids.
    ids: tuple[str, ...] = ()


def parse_batch(text: str) -> int:
    """Parses a batch size or `auto`. Anything else raises ValueError."""
    if text.strip().lower() == "auto":
        return AUTO
    if not re.fullmatch(r" *[1-9][0-9]{0,8} *", text):
        raise ValueError(f"is {text[:80]!r}; give a whole number from 1, or auto")
    return int(text)


def read_rules(path: Path, name: str = "") -> list[Rule]:
    """Reads a config file. Messages about its entries call it `name`, or else by its path."""
    try:
        top = _read_toml(path).only(["tests", "wrapper"])
        entries = top["tests"].typed(list, described="[[tests]] tables, with two pairs of brackets")
        for_all = _wrapper(top["wrapper"], path.parent)
        # People count the tables of a file from 1.
        numbered = (Field(e.value, f"{name or path}, entry {n}") for n, e in enumerate(entries, 1))
        rules = [_rule(entry, path.parent) for entry in numbered]
        return rules if for_all is None else [Rule(("*",), wrapper=for_all), *rules]
    except FieldError as error:
        raise SchedulingError(str(error)) from error


def _read_toml(path: Path) -> Field:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    data = read_at_most(path, _LARGEST_MIB)
    try:
        text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
        if _DEEP_KEY.search(text):
            raise RecursionError
        return Field(shallow(tomllib.loads(text)), str(path))
    except RecursionError:
        raise FieldError(f"cannot read {path}: {TOO_DEEP}") from None
    except UnicodeError as error:
        raise FieldError(f"cannot read {path}: {error}; save it as UTF-8 text") from error
    except ValueError as error:
        raise FieldError(f"cannot read {path}: {error}{hint_on(data)}") from error


def wrapper_words(text: str, folder: Path) -> tuple[str, ...]:
    """Splits a wrapper into words. A relative program starts from `folder`, not from the test's."""
    words = split_words(text)
    if words and is_path(words[0]):
        words[0] = str(typed_path(folder, words[0]))
    return tuple(words)


def _wrapper(given: Field, folder: Path) -> tuple[str, ...] | None:
    if not given.typed(str, described="a command in quotes"):
        return None
    try:
        return wrapper_words(given.for_the_system().text(), folder)
    except ValueError as error:
        given.refuse(f"cannot be split into words: {error}")


def _rule(entry: Field, folder: Path) -> Rule:
    entry.only(_KEYS)
    patterns = list(entry["match"])
    gpus = entry["gpus"].typed(int, described="a whole number from 1")
    reruns = entry["reruns"].typed(int, described="a whole number")
    timeout = entry["timeout"].typed(int, float, described="a positive number of seconds")
    ids = [each.typed(str, described="an id in quotes").text() for each in entry["ids"]]
    if not (patterns or ids) or not all(type(p.value) is str and p.value for p in patterns):
        entry["match"].refuse("must be a pattern in quotes, or a list of such")
    if timeout and timeout.number() <= 0:
        timeout.refuse("must be a positive number of seconds")
    return Rule(
        tuple(each.text() for each in patterns),
        entry.source,
        gpus=gpus.whole(low=1) if gpus else None,
        gpu_memory=_amount(entry["gpu_memory"]),
        heavy=entry["heavy"].typed(bool, described="true or false").switch(False),
        exclusive=entry["exclusive"].typed(bool, described="true or false").switch(False),
        timeout=timeout.number() if timeout else None,
        slow=entry["slow"].typed(bool, described="true or false").switch(False),
        wrapper=_wrapper(entry["wrapper"], folder),
        excuse=_excuse(entry),
        ending=_ending(entry),
        reruns=reruns.whole(high=_MOST_RERUNS) if reruns else None,
        markers=tuple(map(_marker, entry["markers"])),
        env=tuple(variables_in(entry["env"]).items()),
        batch=_batch(entry["batch"]),
        bounds=bounds_in(entry),
        conditions=conditions.read_conditions(entry),
        ids=tuple(ids),
    )


def _amount(given: Field) -> str:
    try:
        return given.text() if given and bytes_in(given.text()) else ""
    except ValueError as error:
        given.refuse(str(error))


def _excuse(entry: Field) -> Excuse | None:
    given = [key for key in _EXCUSES if entry[key]]
    if len(given) > 1:
        entry[given[1]].refuse(f"cannot be combined with {given[0]}; keep one of them")
    for key in given:
        if not (reason := entry[key].typed(str, described="a reason in quotes").text().split()):
            entry[key].refuse("must give a reason")
        return Excuse(key, " ".join(reason), entry.source)
    return None


def _ending(entry: Field) -> str:
    if entry["ending"] and not entry["xfail"]:
        entry["ending"].refuse("says how an xfail ends, so it needs xfail beside it")
    return entry["ending"].choice(ENDINGS) if entry["ending"] else ""


def _marker(given: Field) -> str:
    if not (found := _MARKER.fullmatch(given.text())):
        given.refuse(f"is {given.text()[:80]!r}; a marker is a word, as nightly or multi_gpu=2")
    if found[1] in _NOT_MARKERS:
        given.refuse(f"cannot be {found[1]}; see the keys xfail, skip and reruns")
    return found[0]


def variables_in(table: Field) -> dict[str, str]:
    variables = {name: table.for_the_system()[name].text() for name in table.names()}
    for name, value in variables.items():
        if not name or "=" in name or "\0" in name + value:
            table.refuse(f"has {name!r}, which cannot be an environment variable")
    return variables


def bounds_in(entry: Field) -> Bounds:
    least, most = (entry[key].number() if entry[key] else None for key in ("minimum", "maximum"))
    if least is not None and most is not None and least > most:
        entry["minimum"].refuse("is above the maximum")
    return least, most


def _batch(given: Field) -> int | None:
    try:
        return parse_batch(given.text()) if given else None
    except ValueError as error:
        given.refuse(str(error))
