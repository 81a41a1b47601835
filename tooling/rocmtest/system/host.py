"""Reads the kernel's files, and from them how much memory a run may use."""

import re
import sys
from pathlib import Path


def read(path: Path) -> str:
    """The text, or nothing: which files exist depends on the kernel, the driver and the user."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def first_match(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text, re.MULTILINE)
    return match[1].strip() if match else None


def available_memory(root: Path = Path("/")) -> int:
    """In bytes. A container or a Slurm job may be allowed less than the machine has free."""
    free = first_match(r"MemAvailable:\s*(\d+)", read(root / "proc/meminfo"))
    limits = [int(free) << 10] if free else []
    for controller, path in re.findall(r"(?m)^\d+:(memory|):(.*)", read(root / "proc/self/cgroup")):
        name = "memory.limit_in_bytes" if controller else "memory.max"
        for group in (Path(path), *Path(path).parents):
            limit = read(root / f"sys/fs/cgroup/{controller}/{group}/{name}")
            limits += [int(limit)] if limit.isdecimal() else []
    return min(limits, default=sys.maxsize)
