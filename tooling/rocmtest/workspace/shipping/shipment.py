"""Writes a gathered suite into a prefix or into a single file."""

import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from rocmtest.files import remove, write_versioned
from rocmtest.workspace.shipping.cmake_copy import name_of_tool
from rocmtest.workspace.shipping.contents import Contents
from rocmtest.workspace.shipping.paths import Mentions
from rocmtest.workspace.shipping.suite import (
    FILES,
    FORMAT,
    MANIFEST,
    ShippingError,
    StoredFile,
    Suite,
)

BLOCK = 1 << 20
_MOST_WARNINGS = 100


class Source(NamedTuple):
    path: str
    patches: Sequence[tuple[int, bytes]] = ()

    def blocks(self) -> Iterator[bytearray]:
        with open(self.path, "rb") as file:
            start = 0
            while block := bytearray(file.read(BLOCK)):
                for offset, data in self.patches:
                    for at in range(
                        max(offset, start), min(offset + len(data), start + len(block))
                    ):
                        block[at - start] = data[at - offset]
                start += len(block)
                yield block

    def write(self, put: Callable[[bytearray], object], offset: int = 0) -> StoredFile:
        status, size, checksum = os.stat(self.path), 0, 0
        for block in self.blocks():
            put(block)
            size, checksum = size + len(block), zlib.crc32(block, checksum)
        return StoredFile(size, checksum, status.st_mode & 0o777, int(status.st_mtime), offset)


@dataclass(frozen=True)
class Shipment:
    suite: Suite
    #: The source of each file, by its name in the suite.
    sources: Mapping[str, Source]
    #: Why each path could not be carried.
    not_carried: Mapping[str, str] = field(default_factory=dict)
    remarks: Sequence[str] = ()

    @classmethod
    def of(cls, name: str, contents: Contents, rules: Path | None = None) -> "Shipment":
        roots, binaries = contents.roots, contents.binaries
        sources = {
            roots.name_of(path): Source(path, binaries[path].patches if path in binaries else ())
            for path in sorted(contents.files)
        }
        links = {
            roots.name_of(link): os.path.relpath(to, os.path.dirname(link))
            if roots.split(to)
            else to
            for link, to in sorted(contents.links.items())
        }
        texts = sorted(map(roots.name_of, contents.texts_with(Mentions(contents.outside.tools))))
        folders = sorted(map(roots.name_of, contents.folders))
        suite = Suite(name, roots.places, {}, links, folders, texts, sorted(contents.outside.tools))
        if rules:
            is_inside = (place := roots.name_of(str(rules))) in sources
            suite = replace(suite, rules=place if is_inside else rules.name)
            suite = replace(suite, texts=sorted({*texts, suite.rules}))
            sources[suite.rules] = Source(str(rules))
        compiled_in = {
            each: f"is compiled into {path}"
            for path in sorted(binaries, reverse=True)
            for each in binaries[path].compiled_in
        }
        remarks = [f"--exclude {pattern!r} matches nothing" for pattern in sorted(roots.unused)]
        return cls(suite, sources, contents.outside.not_carried | compiled_in, remarks)

    def needs(self) -> list[str]:
        """Returns the programs and the plugins that the test machine must have."""
        tools = (tool for tool in self.suite.tools if name_of_tool(tool) not in self.sources)
        return sorted(
            {*map(os.path.basename, tools), *self.suite.pytest.get("plugins", {}).values()}
        )

    def warnings(self) -> Iterator[str]:
        yield from self.remarks
        for path in sorted(self.not_carried)[:_MOST_WARNINGS]:
            yield f"not carried: {path} {self.not_carried[path]}"
        if (more := len(self.not_carried) - _MOST_WARNINGS) > 0:
            yield f"not carried: {more} more paths"

    def write_into(self, folder: Path) -> None:
        """Writes the suite. An earlier one is replaced only after all files have been copied."""
        if (folder / FILES).exists() and not (folder / MANIFEST).exists():
            raise ShippingError(
                f"{folder / FILES} was not written by rocmtest; move it, or change --prefix"
            )
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".installing-", dir=folder) as scratch:
            new, files = Path(scratch, FILES), dict[str, StoredFile]()
            new.mkdir()
            for name, source in self.sources.items():
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                with (new / name).open("wb") as file:
                    files[name] = source.write(file.write)
                if files[name].mode & 0o100:
                    (new / name).chmod(0o755)
            write_versioned(folder / MANIFEST, FORMAT, vars(replace(self.suite, files=files)))
            remove(folder / FILES)
            new.rename(folder / FILES)

    def write_single_file(self, pyz: Path, destination: Path) -> None:
        """The files go before the archive, since Python 3.12 cannot start one of over 4 GB."""
        destination.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".packing-", dir=destination.parent) as scratch:
            partial, files = Path(scratch, pyz.name), dict[str, StoredFile]()
            with partial.open("wb") as file, pyz.open("rb") as archive:
                file.write(archive.readline())  # This line starts Python.
                for name, source in self.sources.items():
                    packer = zlib.compressobj(1)
                    files[name] = source.write(
                        lambda block: file.write(packer.compress(block)),  # noqa: B023
                        file.tell(),
                    )
                    file.write(packer.flush())
                fields = {"format": FORMAT, **vars(replace(self.suite, files=files))}
                with zipfile.ZipFile(pyz, "a", zipfile.ZIP_DEFLATED) as opened:
                    opened.writestr(MANIFEST, json.dumps(fields))
                with pyz.open("rb") as whole:
                    shutil.copyfileobj(whole, file)
            partial.chmod(0o755)
            partial.replace(destination)


def remove_suite(folder: Path) -> None:
    if (folder / MANIFEST).is_file():
        remove(folder / FILES)
        remove(folder / MANIFEST)
