"""Evaluates GoogleTest's filters, and builds one that selects exactly the given names."""

import fnmatch
import functools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

#: A filter has no way to quote these, which a program's own name generator can produce.
_SPECIAL = re.compile(r"[-:*?\n]")
_LONG = 20_000
_FLAG = re.compile(r"--?gtest_filter=(.*)", re.DOTALL)
_REPEAT = re.compile(r"""(?:-gtest_repeat|\bGTEST_REPEAT)=["']?([^\s;&|)"']*)""")


def selector(text: str) -> Callable[[str], bool]:
    positive, dash, negative = text.partition("-")
    wanted, unwanted = any_of(positive or ("*" if dash else "")), any_of(negative)
    return lambda name: wanted(name) and not unwanted(name)


def both(*texts: str | None) -> str | None:
    """Returns a filter for the cases that all these select, or None if no one filter can."""
    parts = [text.partition("-") for text in texts if text is not None]
    wanted = {each for each, dash, _ in parts if (each or not dash) and "*" not in each.split(":")}
    unwanted = ":".join(filter(None, (negative for _, _, negative in parts)))
    return None if len(wanted) > 1 else f"{wanted.pop() if wanted else '*'}-{unwanted}"


def filter_in(args: Sequence[str]) -> str | None:
    """Returns the filter that a program with these arguments obeys."""
    return next((found[1] for found in map(_FLAG.fullmatch, reversed(args)) if found), None)


def runs_disabled(args: Sequence[str], environ: Mapping[str, str]) -> bool:
    """Says whether a program with these arguments and variables runs its DISABLED_ cases."""
    by_variable = environ.get("GTEST_ALSO_RUN_DISABLED_TESTS", "0") != "0"
    return by_variable or "--gtest_also_run_disabled_tests" in args


def repeats_zero_times(command: Sequence[str], environ: Mapping[str, str]) -> bool:
    """Says whether GoogleTest is told to repeat its cases 0 times. An empty number means 0 too."""
    numbers = [environ.get("GTEST_REPEAT", "1"), *_REPEAT.findall(" ".join(command))]
    return bool(re.fullmatch(r"(\s*[-+]?0+)?", numbers[-1]))


def selector_in(args: Sequence[str]) -> Callable[[str], bool]:
    text = filter_in(args)
    return bool if text is None else selector(text)


def is_plain(name: str) -> bool:
    """Says whether the name, used as a filter, selects only itself."""
    return not _SPECIAL.search(name)


def is_long(names: Iterable[str]) -> bool:
    return sum(map(len, names)) > _LONG


def any_of(text: str) -> Callable[[str], bool]:
    patterns = set(text.split(":"))
    globs = [each.replace("[", "[[]") for each in patterns if "*" in each or "?" in each]
    match = re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)").match
    return lambda name: name in patterns or bool(match(name))


class Names:
    """The names of all cases of one program. A filter for many or unusual names depends on them."""

    def __init__(self, names: Iterable[str]) -> None:
        """If there are no names, as for an unlisted program, a filter spells out every name."""
        self._names = list(names)
        self._by_mask: dict[tuple[int, ...], dict[str, list[str]]] = {}

    def filter_for(self, names: Sequence[str]) -> str:
        """Builds a filter. `?` replaces each special character, and other matches are excluded."""
        if len(names) == len(self._names) and is_long(names):
            return "*"
        special, wanted = list(filter(_SPECIAL.search, names)), set(names)
        if is_long(names) and self._names and not special:
            return self._by_suites(wanted)
        others = {other for name in special for other in self._lookalikes(name)} - wanted
        # After the first dash, further dashes are plain text. An exclusion that still needs a `?`
        # is dropped if it fits a wanted name.
        patterns = (re.sub(r"[:*\n]", "?", other) for other in sorted(others))
        negative = [each for each in patterns if not any(map(any_of(each), special))]
        positive = ":".join(_SPECIAL.sub("?", name) for name in names)
        return f"{positive}-{':'.join(negative)}" if negative else positive

    def _by_suites(self, wanted: Collection[str]) -> str:
        """Shortens a filter by naming whole suites, since GoogleTest copies it for every case."""
        positive: list[str] = []
        negative: list[str] = []
        is_everything = True
        for suite, names in self._suites.items():
            taken = [name for name in names if name in wanted]
            left = [name for name in names if name not in wanted]
            if (len(left) + 1 < len(taken) and all(map(is_plain, left))) or not left:
                positive.append(f"{suite}.*")
                negative += left
            else:
                positive += taken
                is_everything = False
        return f"{'*' if is_everything else ':'.join(positive)}-{':'.join(negative)}"

    @functools.cached_property
    def _suites(self) -> dict[str, list[str]]:
        suites = defaultdict(list)
        for name in self._names:
            suites[name.partition(".")[0]].append(name)
        return suites

    def _lookalikes(self, name: str) -> list[str]:
        places = [found.start() for found in _SPECIAL.finditer(name)]

        def masked(text: str) -> str:
            return "".join("?" if index in places else each for index, each in enumerate(text))

        if (mask := (len(name), *places)) not in self._by_mask:
            alike = defaultdict(list)
            for other in self._names:
                if len(other) == len(name):
                    alike[masked(other)].append(other)
            self._by_mask[mask] = alike
        return self._by_mask[mask].get(masked(name), [])
