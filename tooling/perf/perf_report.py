"""The run report: what writing it costs, and how it behaves in a browser as a run grows."""

import functools
import sys
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

from measure import Figure, side_by_side

from rocmtest.model import Run
from rocmtest.reports.html import html_page
from rocmtest.reports.run_file import encode
from rocmtest.reports.timeline import tracks

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from pages.chromium import start_chromium
from pages.generated import large_run

_PAINTED = "requestAnimationFrame(() => setTimeout(arguments[0]))"
_SEARCH = """const field = document.querySelector("[name=q]");
field.value = field.value ? "" : "gemm7 matches"; field.oninput();"""


def _with_timeline(run: Run, scratch: Path) -> Iterator[Figure]:
    def write() -> bytes:
        return html_page(run, tracks(run), scratch, scratch)

    whole, stored = side_by_side(write, functools.partial(encode, run), repeats=3)
    detail = f"{whole / len(run.results) * 1e6:.1f} microseconds a test"
    yield Figure("the same with making its timeline", whole / stored, at_most=0.7, detail=detail)
    tracemalloc.start()
    write()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield Figure("its bytes of memory per test", peak / len(run.results), at_most=250)


def measure(scratch: Path) -> Iterator[Figure]:
    for count in (500, 50_000, 200_000):
        run = large_run(count)
        write = functools.partial(html_page, run, tracks(run), scratch, scratch)
        size = (scratch / f"{count}.html").write_bytes(write())
        if count > 500:
            page, stored = side_by_side(write, functools.partial(encode, run), repeats=3)
            what = f"writing the page of {count:,} tests, over their JSON"
            yield Figure(what, page / stored, at_most=0.5, detail=f"{page:.2f} s")
            yield from _with_timeline(run, scratch)
            yield Figure("its bytes per test", size / count, at_most=100, detail=f"{size:,}")
    with start_chromium() as browser:

        def show(count: int) -> None:
            browser.get((scratch / f"{count}.html").as_uri())
            browser.execute_async_script(_PAINTED)

        def search() -> None:
            browser.execute_async_script(_SEARCH + _PAINTED)

        shows = (functools.partial(show, count) for count in (50_000, 500))
        large, small = side_by_side(*shows, clock=time.perf_counter)
        yield Figure("opening 50,000 tests, over 500", large / small, 5, detail=f"{large:.2f} s")
        show(50_000)
        (searching,) = side_by_side(search, clock=time.perf_counter)
        detail = f"{searching:.3f} s"
        yield Figure("searching them, over opening 500", searching / small, 1, detail=detail)
