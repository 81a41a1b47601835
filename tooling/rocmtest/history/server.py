"""The API and the pages of scores and tests, as a Flask application over a results folder."""

import hmac
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, jsonify, render_template, request
from jinja2 import FileSystemLoader
from werkzeug.exceptions import HTTPException

from rocmtest.config.fields import Field, FieldError
from rocmtest.config.limits import read_json
from rocmtest.history.nights.pages import add_test_pages
from rocmtest.history.nights.routes import READS_ONLY, add_test_routes
from rocmtest.history.payload import (
    ACCEPT_ROUTE,
    ROUTE,
    read_payload,
    result_of,
)
from rocmtest.history.records import Series
from rocmtest.history.schema import HistoryError
from rocmtest.history.store import (
    History,
    NoSuchRun,
    NothingToAccept,
    open_history,
)
from rocmtest.history.trend_pages import add_trend_pages
from rocmtest.reports.assets import TEMPLATES, content_policy, inline

_LARGEST_PAGE = 1000
_PARAMETERS = ("skip", "limit", "lkg_score", "hardware", "rocm_version")


def create_app(folder: Path, key: str, body_limit: int) -> Flask:
    """Creates the application. Without a key, it is read-only."""
    app = Flask(__name__, static_folder=None)
    here = Path(__file__).parent
    app.jinja_loader = FileSystemLoader([here / "templates", here / "nights/templates", TEMPLATES])
    app.config["MAX_CONTENT_LENGTH"] = body_limit
    script = inline("page.js")
    app.jinja_env.globals.update(style=inline("page.css"), script=script)
    add_test_routes(app, folder, body_limit)
    add_test_pages(app, folder)

    @app.before_request
    def require_key_for_writes() -> None:
        if request.method == "POST" and request.path != READS_ONLY:
            given = request.headers.get("Authorization", "").encode()
            if not key:
                abort(403, "this server is read-only, because it was started without API_KEY")
            if not hmac.compare_digest(given, f"Bearer {key}".encode()):
                abort(401, "writing needs this server's API_KEY, as `Authorization: Bearer KEY`")

    @app.post(ROUTE)
    @app.post("/api/v1/results")
    def upload() -> tuple[dict[str, Any], int]:
        run = read_payload(request.get_data())
        with open_history(folder, write=True) as history:
            is_new = history.add(run)
        return {"run_id": run.id, "duplicate": not is_new}, 201 if is_new else 200

    @app.get(ROUTE)
    @app.get("/api/v1/results")
    def results() -> dict[str, Any]:
        query = Field(request.args.to_dict(), "the query")
        skip, limit = query["skip"].whole(0), min(query["limit"].whole(600, low=1), _LARGEST_PAGE)
        # TheRock's client gives the test as a parameter with no value.
        tests = {name for name, v in request.args.items() if not v and name not in _PARAMETERS}
        hardware = request.args.getlist("hardware")
        describe = _lkg_entry if query["lkg_score"].switch(False) else _latest_entry
        with open_history(folder) as history:
            chosen = [
                series
                for series in history.series()
                if (not tests or series.test in tests)
                and (not hardware or series.hardware in hardware)
                and (series.flag or describe is _latest_entry)
            ]
            page = [describe(history, series) for series in chosen[skip : skip + limit]]
        return {"results": page, "total": len(chosen), "skip": skip, "limit": limit}

    @app.post(ACCEPT_ROUTE)
    def accept() -> dict[str, Any]:
        asked = read_json(request.get_data(), "the request")
        patterns, run = [each.text() for each in asked["patterns"]], asked["run"].text("")
        gone = [each.text() for each in asked["gone"]]
        if not (patterns or run or gone):
            abort(400, "name the benchmarks or the run to accept")
        with open_history(folder, write=True) as history:
            adopted = history.accept_as_gone(gone) if gone else history.accept(patterns, run)
        return {"accepted": list(map(str, adopted))}

    @app.get("/api/v1/health")
    def health() -> dict[str, str]:
        with open_history(folder):
            return {"status": "ok"}

    add_trend_pages(app, folder, writable=bool(key))

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> tuple[Response | str, int]:
        return _error(error.description or "", error.code or 500)

    @app.errorhandler(FieldError)
    @app.errorhandler(NoSuchRun)
    @app.errorhandler(NothingToAccept)
    def refuse(error: Exception) -> tuple[Response | str, int]:
        return _error(str(error), 400)

    @app.errorhandler(HistoryError)
    def fail(error: HistoryError) -> tuple[Response | str, int]:
        app.logger.error("%s", error)  # It names a path, which clients should not see.
        return _error("the history cannot be used; the server's log says why", 500)

    @app.after_request
    def forbid_other_scripts(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = content_policy(script)
        response.headers["X-Content-Type-Options"] = "nosniff"
        return response

    return app


def _error(message: str, status: int) -> tuple[Response | str, int]:
    """Returns an error page to a browser, and JSON to any other client."""
    if request.accept_mimetypes.best_match(["application/json", "text/html"]) == "text/html":
        return render_template("error.html", message=message, status=status), status
    return jsonify(error=message), status


def _lkg_entry(history: History, series: Series) -> dict[str, Any]:
    baseline = history.baseline(series)
    names = {"test_name": series.test, "sub_test_name": series.subtest}
    scores = {"lkg_score": baseline and baseline.score, "baseline": baseline and asdict(baseline)}
    retired = {"retired": True} if not baseline and history.has_accepted(series) else {}
    return {
        "test_config": {**names, "case": series.case, "hardware": series.hardware},
        "test_metrics": [{"unit": series.unit, "flag": series.flag, **scores, **retired}],
    }


def _latest_entry(history: History, series: Series) -> dict[str, Any]:
    (entry,) = history.latest(series, 1)
    about = {"origin": vars(entry.origin), "complete": entry.complete}
    return {"run_id": entry.run, **about, **result_of(entry.record)}
