"""What a client and the server send each other about tests. Requests are compressed JSON."""

import json
import zlib
from dataclasses import asdict
from typing import Any

from rocmtest.config.fields import Field, FieldError
from rocmtest.config.limits import read_json
from rocmtest.history.nights import night
from rocmtest.history.nights.night import Night, Place
from rocmtest.model import Origin
from rocmtest.text import readable

ROUTE = "/api/v1/tests"
RUNS, PASTS, DIVISION = (f"{ROUTE}/{name}" for name in ("runs", "pasts", "division"))
REMOVAL = f"{ROUTE}/removal"
_FORMAT = 1
_STATES = {*night.WORDS, night.NO_RESULT}


def pack(**fields: Any) -> bytes:
    text = json.dumps({"format": _FORMAT, **fields}, ensure_ascii=False)
    return zlib.compress(readable(text).encode(), 1)


def unpack(body: bytes, largest: int) -> Field:
    reader = zlib.decompressobj()
    try:
        data = reader.decompress(body, largest)
    except zlib.error as error:
        raise FieldError(f"the request is not compressed with deflate: {error}") from error
    if reader.unconsumed_tail:
        raise FieldError(f"the request unpacks to over {largest:,} bytes; raise --max-body-mb")
    fields = read_json(data, "the request")
    if fields["format"].whole() > _FORMAT:
        fields["format"].refuse("is newer than this server reads; upgrade the server")
    return fields


def packed_night(sent: Night) -> bytes:
    fields = {**vars(sent), "origin": asdict(sent.origin), **sent.place._asdict()}
    del fields["place"], fields["aside"]
    return pack(**fields | {"seconds": [round(each, 6) for each in sent.seconds]})


def night_in(fields: Field) -> Night:
    names, states, seconds = texts_in(fields["names"]), fields["states"].text(), fields["seconds"]
    if len(set(names)) < len(names):
        fields["names"].refuse("must all differ")
    if len(states) != len(names) or not set(states) <= _STATES or set(states) <= {night.NO_RESULT}:
        fields["states"].refuse(f"must have one of {''.join(sorted(_STATES))} for each name")
    times = seconds.required().typed(list, described="a list").value
    are_numbers = all(type(t) in (int, float) and 0 <= t < night.LONGEST_SECONDS for t in times)
    if len(times) != len(names) or not are_numbers:
        seconds.refuse("must have a number of at least 0 for each name")
    return Night(
        fields["key"].text(),
        fields["alias"].text(""),
        place_in(fields),
        fields["started"].number(low=0, high=night.LATEST_START),
        Origin(**{name: fields["origin"][name].text("") for name in vars(Origin())}),
        names,
        states,
        times,
        {
            name: text[: night.LONGEST_MESSAGE]
            for name, text in mapping_in(fields["messages"]).items()
        },
        fields["deselected"].whole(0, high=10**9),
        fields["is_part"].switch(False),
    )


def place_in(fields: Field) -> Place:
    return Place(fields["arch"].text(), fields["os"].text())


def texts_in(field: Field) -> list[str]:
    """Checks a list of texts at once. A Field for each item would cost more than storing it."""
    values = field.typed(list, described="a list").value or []
    if not all(type(each) is str for each in values):
        field.refuse("must be a list of texts")
    return [each if each.isascii() else readable(each) for each in values]


def mapping_in(field: Field) -> dict[str, str]:
    values = field.typed(dict, described="a mapping").value or {}
    if not all(type(each) is str for each in values.values()):
        field.refuse("must map names to texts")
    return {readable(name): readable(text) for name, text in values.items()}
