"""Edits rocmtest.toml, and leaves the comments, the order and the layout of the rest alone."""

import difflib
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import AoT, Array

from rocmtest.config.rules import Rule, read_rules
from rocmtest.errors import RocmtestError
from rocmtest.files import write_if_changed

_BYTE_ORDER_MARK = "\ufeff"
_MOST_TO_DELETE = 500
_COMMENT_OR_BLANK = re.compile(r"(?m)^[ \t]*(?:#.*\n?|\n)")


class ConfigFile:
    """A config file being edited. Entries count from 0, and no removal changes their numbers."""

    def __init__(self, path: Path) -> None:
        self.path, exists = path, path.exists()
        #: There is one rule for each entry. The wrapper at the top of the file is not an entry.
        self.rules: list[Rule] = [rule for rule in read_rules(path) if rule.entry] if exists else []
        self._saved = path.read_bytes().decode() if exists else ""
        self._before = re.sub(r"\r\n?", "\n", self._saved.removeprefix(_BYTE_ORDER_MARK))
        self._document = tomlkit.parse(self._before)
        self._entries: Any = self._document.get("tests")
        self._removed: set[int] = set()
        self._added = ""

    def keys_of(self, number: int) -> set[str]:
        return set(self._entries[number])

    def add_entry(self, values: Mapping[str, Any]) -> None:
        is_inline = isinstance(self._entries, Array)
        entry = tomlkit.inline_table() if is_inline else tomlkit.table()
        entry.update(values)
        if is_inline:
            self._entries.append(entry)
        else:
            entry["ids"].multiline(True)
            self._added += f"\n[[tests]]\n{entry.as_string()}"

    def remove_entry(self, number: int) -> None:
        self._removed.add(number)

    def remove_key(self, number: int, key: str) -> None:
        self._entries[number].pop(key, None)

    def remove_items(self, number: int, key: str, places: Collection[int]) -> None:
        """Removes items from a list or a single value, and removes the key if none is left."""
        items = self._entries[number].get(key)
        if places and (not isinstance(items, Array) or len(places) == len(items)):
            self.remove_key(number, key)
        elif len(places) > _MOST_TO_DELETE and "#" not in items.as_string():
            # Each deletion costs tomlkit a pass over the list, and there is no comment to keep.
            kept, dropped = tomlkit.array().multiline(True), set(places)
            kept.extend(item for place, item in enumerate(items) if place not in dropped)
            self._entries[number][key] = kept
        else:
            for place in sorted(places, reverse=True):
                del items[place]

    def save(self, *, dry_run: bool) -> Iterator[str]:
        """Writes the file, unless no run could then read it, and returns the changes as a diff."""
        if (after := self._text()) != self._before:
            mark = _BYTE_ORDER_MARK if self._saved.startswith(_BYTE_ORDER_MARK) else ""
            data = (mark + after.replace("\n", "\r\n" if "\r\n" in self._saved else "\n")).encode()
            with tempfile.TemporaryDirectory() as folder:
                self._check(Path(folder, self.path.name), data)
                if not dry_run:
                    write_if_changed(self.path.resolve(), data)
                    shutil.copymode(Path(folder, self.path.name), self.path)
        old, new, name = self._before.splitlines(), after.splitlines(), str(self.path)
        return difflib.unified_diff(old, new, name, name, lineterm="")

    def _check(self, copy: Path, data: bytes) -> None:
        copy.write_bytes(data)
        if self.path.exists():
            shutil.copymode(self.path, copy)
        try:
            read_rules(copy)
        except RocmtestError as error:
            fault = str(error).replace(str(copy), "the changed file")
            raise RocmtestError(f"{self.path} is left as it was, because {fault}") from error

    def _text(self) -> str:
        comments = {}
        for number in sorted(self._removed, reverse=True):
            if isinstance(self._entries, AoT):
                # tomlkit counts the comments above an entry as part of the previous entry, so a
                # removed entry's comments are kept. Its header stays for now, to mark their place.
                lines = _COMMENT_OR_BLANK.findall(self._entries[number].as_string())
                comments[str(number)] = "".join(lines)
                self._entries.body[number] = tomlkit.table()
                self._entries.body[number].trivia.indent = f"\0{number}\0"
            else:
                del self._entries[number]
        text = re.sub(
            "\0(\\d+)\0.*\n", lambda at: f"\0{comments[at[1]]}", self._document.as_string()
        )
        # No more than one blank line is left where entries were.
        text = re.sub("(\\A|\n\n)(?:\0\n*)+", r"\1", text)
        text = re.sub("\n+\\Z", "\n", text.replace("\0", "")) if comments else text
        if not self._added:
            return text
        return text.removesuffix("\n") + "\n" + self._added if text else self._added[1:]
