"""Gathers the files that tests name, and then the files that those name."""

import bisect
import functools
import os
from collections import deque
from collections.abc import Iterable, Sequence
from pathlib import Path

from rocmtest.process.conventions import program_at
from rocmtest.workspace.elf import is_elf
from rocmtest.workspace.shipping.binaries import Binary, blocks_of, examine
from rocmtest.workspace.shipping.outside import Outside
from rocmtest.workspace.shipping.paths import (
    Mentions,
    is_below,
    script_in,
    without_comments,
    words_in,
)
from rocmtest.workspace.shipping.roots import Roots, is_of_the_machine

#: Linux follows at most this many links in one path.
_MOST_LINKS = 40


class Contents:
    """The files of a suite. Paths are resolved, unless they leave the roots through a link."""

    def __init__(self, roots: Roots) -> None:
        self.roots, self.outside = roots, Outside(roots)
        self.files: set[str] = set()
        self.folders: set[str] = set()
        self.links: dict[str, str] = {}
        self.binaries: dict[str, Binary] = {}
        #: The text files that mention a root.
        self.texts: set[str] = set()
        #: The files that a test or another file names. The others only came with their folder.
        self.named: set[str] = set()
        #: The folders in which programs look for libraries, and the names that they look for.
        self.library_folders: set[str] = set()
        self._library_names: set[str] = set()
        self._names_in = functools.cache(_names_in)
        self._seen: set[object] = set()
        #: Files to look into, each with the folders that its relative paths may start from.
        self._waiting: deque[tuple[str, tuple[str, ...] | None]] = deque()

    def add(self, path: str, cwd: str = "") -> None:
        """Adds a file, or a folder with its contents.

        For a missing path it adds the parent folder.
        """
        if not self._is_new(path, cwd) or not (found := self._reach(path)):
            return
        if os.path.isdir(found):
            self._add_folder(found)
        elif os.path.isfile(found):
            self.named.add(found)
            self._add_file(found, tuple(filter(None, [os.path.dirname(found), cwd])))
        else:  # It may be an output, or the start of several files' names.
            folder, start = os.path.split(found)
            names = self._names_in(folder)
            first, last = (bisect.bisect_left(names, start + end) for end in ("", "\U0010ffff"))
            for each in (os.path.join(folder, name) for name in names[first:last]):
                if os.path.isfile(each) and not self.roots.is_left_behind(each):
                    self.add(each, cwd)

    def add_only_folder(self, folder: str) -> None:
        self._reach(folder)

    def add_working_folder(self, folder: str) -> None:
        if self.roots.split(folder):
            self.add(folder)
        elif self._is_new(folder, "outside"):
            self.outside.note_path(folder, "is a test's working folder")

    def add_whole(self, path: str) -> None:
        """Unlike `add`, it does not take the words in a script for the names of further files."""
        if (found := self._reach(path)) and os.path.isdir(found):
            self._add_folder(found)
        elif found:
            self._add_file(found, None)

    def follow_rules(self, rules: Path) -> None:
        """The paths in a rocmtest.toml, as of a wrapper, start from its folder."""
        self.add_whole(str(rules))
        text = without_comments(script_in(str(rules)))
        self._follow_absolute(text, "")
        self._add_beside([word for word in words_in(text) if "/" in word], [str(rules.parent)])

    def follow(self, text: str, cwd: str, *, is_program: bool = False) -> None:
        """Adds what a word of a command or the value of a variable names."""
        if self._is_new(text, cwd, is_program):
            self._follow_absolute(text, cwd)
            self.outside.note_text(text, [text] if is_program else [])
            words = {text, text.rpartition("=")[2], *words_in(text)} if "\0" not in text else ()
            for word in (word for word in words if word and not os.path.isabs(word)):
                if "/" in word or os.path.lexists(os.path.join(cwd, word)):
                    self._add_relative(word, cwd, cwd)

    def finish(self) -> None:
        for path in self.roots.included:
            self.add(path)
        while self._waiting:
            while self._waiting:
                self._look_into(*self._waiting.popleft())
            for folder in sorted(self.library_folders):
                for name in self._library_names.intersection(self._names_in(folder)):
                    self.add(os.path.join(folder, name))

    def texts_with(self, mentions: Mentions) -> set[str]:
        scripts = (path for path in self.named - self.binaries.keys() if script_in(path))
        return self.texts | {path for path in scripts if mentions.found_in(script_in(path))}

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _reach(self, path: str) -> str | None:
        """Resolves a path as the system would, and adds the folders and links on the way."""
        for _ in range(_MOST_LINKS):
            if not (split := self.roots.split(path)):
                return None
            here, parts = split[0], deque(filter(None, split[1].split("/")))
            while not self.roots.is_excluded(here):
                if target := self._link_from(here):
                    self.links[here], path = target, os.path.join(target, *parts)
                    break
                if os.path.isdir(here):
                    self.folders.add(here)
                if not (parts and os.path.isdir(here)):
                    return None if parts else here
                here = os.path.normpath(os.path.join(here, parts.popleft()))
                if not self.roots.split(here):
                    path = os.path.normpath(os.path.join(here, *parts))
                    break
            else:
                return None
        return None

    def _link_from(self, path: str) -> str | None:
        """Returns the target of a link that stays a link.

        Other links are shipped as their targets.
        """
        if not os.path.islink(path):
            return None
        target = os.path.realpath(path)
        return target if self.roots.split(target) or is_of_the_machine(target) else None

    def _add_folder(self, folder: str, above: Sequence[str] = ()) -> None:
        real = os.path.realpath(folder)
        if real in above or not self._is_new(folder):
            return
        self.folders.add(folder)
        for path in (os.path.join(folder, name) for name in self._names_in(folder)):
            if self.roots.is_excluded(path) or self.roots.is_left_behind(path):
                continue
            if self._link_from(path):
                self.add(path)
            elif os.path.isdir(path):
                self._add_folder(path, (*above, real))
            elif os.path.isfile(path):
                self._add_file(path, None)
            else:
                self.outside.not_carried[path] = "is a broken link, or neither a file nor a folder"

    def _add_file(self, path: str, starts: tuple[str, ...] | None) -> None:
        self.files.add(path)
        if self._is_new(path, starts):
            self._waiting.append((path, starts))

    def _add_relative(self, word: str, start: str, cwd: str) -> None:
        path = os.path.join(start, word)
        if self.roots.split(os.path.normpath(path)) or self.roots.split(os.path.realpath(path)):
            self.add(path, cwd)
        elif os.path.exists(path):
            self.outside.note_path(os.path.normpath(path), f"is named as {word} from {start}")

    def _follow_absolute(self, text: str, cwd: str) -> None:
        for path in self.roots.mentions.paths_in(text):
            self.add(path, cwd)

    def _look_into(self, path: str, starts: tuple[str, ...] | None) -> None:
        """`starts` is None for a file that only came with its folder."""
        if is_elf(path):
            if path not in self.binaries:
                self.binaries[path] = binary = examine(path, self.roots)
                self.library_folders.update(filter(self.roots.split, binary.library_folders))
                self._library_names |= binary.library_names
                for name in (name for name in binary.library_names if "/" in name):
                    self.add(name)
            self._add_beside(self.binaries[path].words, starts or ())
            return
        if self._is_new(path, "read"):
            self._follow_mentions(path, starts[-1] if starts else "")
        if starts and (script := without_comments(script_in(path))):
            if program_at(path) or path.endswith((".sh", ".cmake")):
                self.outside.note_text(script)
            suffix = os.path.splitext(path)[1]  # A script names a module of its kind without that.
            words = words_in(script)
            self._add_beside({*words, *(word.partition(".")[0] + suffix for word in words)}, starts)

    def _follow_mentions(self, path: str, cwd: str) -> None:
        mentions, is_text, found = self.roots.mentions, True, set[str]()
        for block in blocks_of(path):
            is_text &= "\0" not in block
            found.update(mentions.paths_in(block))
        for each in sorted(found):
            if is_text:
                self.texts.add(path)
                self.add(each, cwd)
            else:
                self.outside.not_carried.setdefault(
                    each, f"is written in {path}, which is not text"
                )

    def _add_beside(self, words: Iterable[str], starts: Sequence[str]) -> None:
        """Adds the files that these words may name.

        The words are guesses, so a path counts only if it exists and is not a parent folder.
        """
        for start in starts if words else ():
            firsts = {".", "..", *self._names_in(start)}
            for word in sorted(word for word in words if word.partition("/")[0] in firsts):
                path = os.path.normpath(os.path.join(start, word))
                is_wanted = os.path.exists(path) and not is_below(start, path)
                if is_wanted and not self.roots.is_left_behind(path):
                    self.add(path, starts[-1])


def _names_in(folder: str) -> list[str]:
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []
