"""The server's pages of scores: all benchmarks, and every run of one."""

import shlex
from pathlib import Path
from typing import Any

from flask import Flask, abort, render_template, request

from rocmtest.config.fields import Field
from rocmtest.history.charts import cards_named, cards_of
from rocmtest.history.store import open_history

_CARDS_ON_A_PAGE = 48
_RUNS_ON_A_PAGE = 200
_LAST_PAGE = 10**9


def add_trend_pages(app: Flask, folder: Path, *, writable: bool) -> None:
    def render(template: str, **values: Any) -> str:
        address = shlex.quote(request.url_root.rstrip("/"))
        return render_template(template, writable=writable, address=address, **values)

    @app.get("/")
    def trends() -> str:
        wanted, (page, part) = request.args.get("q", "").strip(), _page(_CARDS_ON_A_PAGE)
        with open_history(folder) as history:
            cards, counts = cards_of(history, wanted, part)
        values = {"cards": cards, "counts": counts, "wanted": wanted, "page": page}
        return render("trends.html", more=part.stop < counts.total(), **values)

    @app.get("/score")
    def score() -> str:
        """The URL has no run, arguments or unit in it, so it stays valid when those change."""
        name, hardware = (request.args.get(key, "") for key in ("name", "hardware"))
        page, part = _page(_RUNS_ON_A_PAGE)
        with open_history(folder) as history:
            cards = cards_named(history, name, hardware, part)
        if not cards:
            where = hardware and f" on {hardware}"
            abort(404, f"the history has no score named {name!r}{where}")
        values = {"cards": cards, "name": name, "hardware": hardware, "page": page}
        more = any(part.stop < card.runs for card in cards)
        return render("score.html", more=more, skipped=part.start, **values)


def _page(size: int) -> tuple[int, slice]:
    page = Field(request.args.to_dict(), "the query")["page"].whole(1, low=1, high=_LAST_PAGE)
    return page, slice((page - 1) * size, page * size)
