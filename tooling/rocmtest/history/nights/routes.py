"""The server's API for the history of tests."""

from pathlib import Path

from flask import Flask, Response, abort, json, request

from rocmtest.config.fields import Field
from rocmtest.history.nights import night, wire
from rocmtest.history.nights.adding import add
from rocmtest.history.nights.divisions import Shard, hold, usual_durations
from rocmtest.history.nights.pasts import pasts
from rocmtest.history.nights.questions import MOST_RESULTS, QUESTIONS, Answer, NoAnswer, Scope, ask
from rocmtest.history.nights.store import open_store
from rocmtest.history.nights.window import LAST

#: This route changes nothing. It uses POST only because its request is too large for a URL.
READS_ONLY = wire.PASTS
_MOST_INFLATION = 16
_MOST_SHARDS = 100_000


def scope_asked() -> Scope:
    query = Field(request.args.to_dict(), "the query")
    texts = {name: query[name].text("") for name in ("arch", "os", "branch", "name")}
    return Scope(**texts, last=query["last"].whole(LAST, low=1, high=MOST_RESULTS))


def add_test_routes(app: Flask, folder: Path, body_limit: int) -> None:
    def posted(inflation: int = 1) -> Field:
        return wire.unpack(request.get_data(), body_limit * inflation)

    @app.post(wire.RUNS)
    def add_run() -> tuple[Answer, int]:
        sent = wire.night_in(posted(_MOST_INFLATION))
        with open_store(folder, write=True) as store:
            is_new = add(store, sent)
        return {"duplicate": not is_new}, 201 if is_new else 200

    @app.post(wire.REMOVAL)
    def remove_runs() -> Answer:
        ids = wire.texts_in(posted()["ids"])
        with open_store(folder, write=True) as store:
            return {"removed": store.remove(ids)}

    @app.get(f"{wire.ROUTE}/<any({', '.join(QUESTIONS)}):question>")
    def answer(question: str) -> Response:
        try:
            with open_store(folder) as store:
                found = ask(store, question, scope_asked())
        except NoAnswer as error:
            abort(400, str(error))
        return Response(json.dumps(found, sort_keys=False), mimetype="application/json")

    @app.post(wire.PASTS)
    def pasts_of_failures() -> Answer:
        fields = posted()
        failures = wire.mapping_in(fields["failures"])
        if not set(failures.values()) <= set(night.BAD):
            fields["failures"].refuse(f"must give each name one of {night.BAD}")
        with open_store(folder) as store:
            return {"pasts": pasts(store, wire.place_in(fields), "", failures)}

    @app.post(wire.DIVISION)
    def division() -> Answer:
        fields = posted()
        total = fields["total"].whole(low=1, high=_MOST_SHARDS)
        number, key = fields["number"].whole(low=1, high=total), fields["key"].text()
        shard = Shard(f"{key}/{total}", number, total, fields["has_ci_run"].switch(False))

        def fresh() -> dict[str, float]:
            with open_store(folder) as store:
                return usual_durations(store, wire.place_in(fields))

        return {"seconds": hold(folder, shard, fresh)}
