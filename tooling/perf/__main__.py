"""Runs the measurements named on the command line, or all, and fails if a target is missed."""

import importlib
import sys
import tempfile
from pathlib import Path

from measure import Figure


def describe(figure: Figure) -> str:
    bounds = {"at most": figure.at_most, "at least": figure.at_least}
    target = ", ".join(f"{word} {bound:g}" for word, bound in bounds.items() if bound is not None)
    verdict = ("met" if figure.met else "MISSED") if target else ""
    line = f"{verdict:6} {figure.what}: {figure.value:.3g}"
    return (
        line + (f" ({target})" if target else "") + (f"  {figure.detail}" if figure.detail else "")
    )


def main(topics: list[str]) -> int:
    known = sorted(p.stem.removeprefix("perf_") for p in Path(__file__).parent.glob("perf_*.py"))
    if unknown := set(topics) - set(known):
        sys.exit(f"unknown topic {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    missed = 0
    for topic in topics or known:
        print(f"== {topic}", flush=True)
        with tempfile.TemporaryDirectory(prefix="rocmtest-perf-") as scratch:
            for figure in importlib.import_module(f"perf_{topic}").measure(Path(scratch)):
                print(describe(figure), flush=True)
                missed += not figure.met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
