"""The version of the ROCm under test."""

import re
from pathlib import Path

from rocmtest.system.host import read

_VERSION_FILES = (".info/version-rocm", ".info/version", "share/rocm/version")
_HIP_VERSION_FILES = ("include/hip/hip_version.h", "share/hip/version", "bin/.hipVersion")


def parse_version(text: str) -> tuple[int, ...] | None:
    """The leading numbers, padded to three."""
    found = re.match(r"\s*(\d+)(?:\.(\d+))?(?:\.(\d+))?", text)
    return found and tuple(map(int, found.groups("0")))


def rocm_version(rocm_path: Path) -> tuple[int, ...] | None:
    """From files alone, so that a marker can ask without starting a program."""
    return parse_version(recorded_version(rocm_path))


def recorded_version(root: Path) -> str:
    """As it is written, such as 7.0.2-41. One that starts with a number is preferred."""
    texts = [text for name in _VERSION_FILES if (text := read(root / name))]
    recorded = next(filter(parse_version, texts), texts[0] if texts else "")
    # Distributions record only HIP's, whose first two numbers are ROCm's.
    return recorded or conda_version(root) or ".".join(hip_version(root)[:2])


def conda_version(root: Path) -> str:
    """That of the HIP runtime, if conda installed one there."""
    records = root.glob("conda-meta/hip-runtime-amd-*-*.json")
    return next((record.name.split("-")[-2] for record in records), "")


def hip_version(root: Path) -> list[str]:
    """Major, minor and patch, or nothing."""
    texts = (read(root / name) for name in _HIP_VERSION_FILES)
    found = (re.findall(r"HIP_VERSION_(?:MAJOR|MINOR|PATCH)[ =](\d+)", text) for text in texts)
    return next(filter(None, found), [])
