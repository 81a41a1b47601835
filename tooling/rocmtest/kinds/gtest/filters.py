"""GoogleTest's filters: which names one selects, and one that selects just the given names."""

import fnmatch
import functools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

#: A filter has no way to quote these, which a program's own name generator can produce.
_SPECIAL = re.compile(r"[-:*?\n]")
_LONG = 20_000
_FLAG = re.compile(r"--?gtest_filter=(.*)", re.DOTALL)


def selector(text: str) -> Callable[[str], bool]:
    positive, dash, negative = text.partition("-")
    wanted, unwanted = any_of(positive or ("*" if dash else "")), any_of(negative)
    return lambda name: wanted(name) and not unwanted(name)


def both(*texts: str | None) -> str | None:
    """The filter that selects what all of these do. It is None if no one filter can say that."""
    parts = [text.partition("-") for text in texts if text is not None]
    wanted = {each for each, dash, _ in parts if (each or not dash) and "*" not in each.split(":")}
    unwanted = ":".join(filter(None, (negative for _, _, negative in parts)))
    return None if len(wanted) > 1 else f"{wanted.pop() if wanted else '*'}-{unwanted}"


def filter_in(args: Sequence[str]) -> str | None:
    """The one that a program with these arguments obeys."""
    return next((found[1] for found in map(_FLAG.fullmatch, reversed(args)) if found), None)


def runs_disabled(args: Sequence[str], environ: Mapping[str, str]) -> bool:
    """Whether a program that is started so runs its DISABLED_ cases."""
    by_variable = environ.get("GTEST_ALSO_RUN_DISABLED_TESTS", "0") != "0"
    return by_variable or "--gtest_also_run_disabled_tests" in args


def selector_in(args: Sequence[str]) -> Callable[[str], bool]:
    text = filter_in(args)
    return bool if text is None else selector(text)


def is_plain(name: str) -> bool:
    """Whether as a filter it stands for itself alone."""
    return not _SPECIAL.search(name)


def is_long(names: Iterable[str]) -> bool:
    return sum(map(len, names)) > _LONG


def any_of(text: str) -> Callable[[str], bool]:
    patterns = set(text.split(":"))
    globs = [each.replace("[", "[[]") for each in patterns if "*" in each or "?" in each]
    match = re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)").match
    return lambda name: name in patterns or bool(match(name))


class Names:
    """All those of one program. Only names that are many, or not plain, need the others."""

    def __init__(self, names: Iterable[str]) -> None:
        """Without any, as for a program that was not listed, a filter spells out every name."""
        self._names = list(names)
        self._by_mask: dict[tuple[int, ...], dict[str, list[str]]] = {}

    def filter_for(self, names: Sequence[str]) -> str:
        """A `?` stands for each special character, and whatever else that fits is excluded."""
        if len(names) == len(self._names) and is_long(names):
            return "*"
        special, wanted = list(filter(_SPECIAL.search, names)), set(names)
        if is_long(names) and self._names and not special:
            return self._by_suites(wanted)
        others = {other for name in special for other in self._lookalikes(name)} - wanted
        # After the first dash, others are text. An exclusion that still needs a `?` may fit ours.
        patterns = (re.sub(r"[:*\n]", "?", other) for other in sorted(others))
        negative = [each for each in patterns if not any(map(any_of(each), special))]
        positive = ":".join(_SPECIAL.sub("?", name) for name in names)
        return f"{positive}-{':'.join(negative)}" if negative else positive

    def _by_suites(self, wanted: Collection[str]) -> str:
        """GoogleTest copies its filter for every case, so a long one must be made short."""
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
