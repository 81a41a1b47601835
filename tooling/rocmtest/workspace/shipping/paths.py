"""Finds paths in commands, variables and scripts, and replaces them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping

#: A path starts after a separator, after a flag such as -I, or in a file: URL.
_START = r"""(?:(?<![\w.+~})/])|(?<=^-[A-Za-z])|(?<=[\s"';=,]-[A-Za-z])|(?<=://))"""
_END = r"(?![\w+-]|\.\w)"
_DELIMITER = re.compile(r"""[\s"'`;:,&|()<>=\[\]{}$*?\\\0]""")
_ABSOLUTE = re.compile(rf"{_START}(?:/[\w.+@~-]+)+")
_WORD = re.compile(r"[\w.+@/-]+")
_COMMENT = re.compile(r"(?m)^\s*#(?!!).*")
_LONGEST_PATH = 4096
#: A larger text is taken for data, whose words name no other files.
_LARGEST_SCRIPT = 1 << 18


class Mentions:
    """Finds certain absolute paths in text, alone or as the start of longer ones."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = sorted(set(paths), key=len, reverse=True)
        # The slash comes first because a search is much quicker for a pattern with a plain start.
        rests = "|".join(re.escape(path[1:]) for path in self._paths) or "(?!)"
        self._pattern = re.compile(f"/(?:{rests}){_END}")
        self._start = re.compile(_START)

    def found_in(self, text: str) -> list[str]:
        return [found[0] for found in self._matches(text)]

    def replaced(self, text: str, new: Mapping[str, str]) -> str:
        def replacement(found: re.Match[str]) -> str:
            return new[found[0]] if self._start.match(text, found.start()) else found[0]

        return self._pattern.sub(replacement, text)

    def paths_in(self, text: str) -> Iterator[str]:
        """Yields whole paths. Names may have spaces or commas, so the longest real path wins."""
        for found in self._matches(text):
            rest = text[found.end() : found.end() + _LONGEST_PATH].partition("\n")[0]
            ends = [each.start() for each in _DELIMITER.finditer(rest)][:16]
            readings = [found[0] + rest[:end] for end in (*ends, len(rest))]
            yield max(readings, key=_existing_length)

    def _matches(self, text: str) -> Iterator[re.Match[str]]:
        return (m for m in self._pattern.finditer(text) if self._start.match(text, m.start()))


def _existing_length(path: str) -> int:
    """Returns the length of the part that exists. An output is missing, but its folder is not."""
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return len(path)


def absolute_paths_in(text: str) -> list[str]:
    return _ABSOLUTE.findall(text)


def words_in(text: str) -> set[str]:
    """Finds the words that may be relative paths. For `$HERE/data/x` it also gives `data/x`."""
    found = set(_WORD.findall(text))
    found |= {word.partition("/")[2] for word in re.findall(r"\$(\w+/[\w.+@/-]+)", text)}
    found |= {word[2:] for word in found if word.startswith("-")}
    return {word.strip("/@") for word in found if len(word) < _LONGEST_PATH} - {""}


def without_comments(script: str) -> str:
    return _COMMENT.sub("", script)


def is_below(path: str, folder: str) -> bool:
    """Whether the path is inside the folder, or is the folder itself."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def script_in(path: str) -> str:
    """Returns the text of a file, or an empty string if the file is binary or large."""
    with open(path, "rb") as file:
        data = file.read(_LARGEST_SCRIPT + 1)
    return "" if len(data) > _LARGEST_SCRIPT or b"\0" in data else os.fsdecode(data)
