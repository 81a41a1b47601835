"""Decodes annotations and flows when they are asked for, by parsing their packets again."""

from collections.abc import Hashable, Iterator
from typing import Any

from rocmtest.traces.model import Annotations, Flow, Slices
from rocmtest.traces.perfetto.events import Events
from rocmtest.traces.perfetto.flows import Role, link_flows
from rocmtest.traces.perfetto.legacy import flow_uses
from rocmtest.traces.perfetto.pairing import NO_END, Pairing
from rocmtest.traces.perfetto.schema import text

__all__ = ["Details"]

_NESTED_DICT, _NESTED_ARRAY = 1, 2

_Interned = dict[str, dict[int, str]]


class Details:
    def __init__(self, events: Events, pairing: Pairing, slices: Slices) -> None:
        self._slices = slices
        self._events = events
        self._pairing = pairing

    def _event(self, number: int) -> Any:
        return self._events.packet(self._events.addresses[number]).event

    def annotations(self, index: int) -> Annotations:
        found: dict[str, object] = {}
        for number in (self._pairing.begins[index], self._pairing.ends[index]):
            if number != NO_END:
                interned = self._events.plans[number].sequence.interned
                found.update(_entries(self._event(number).annotations, interned))
        return found

    def flows(self) -> Iterator[Flow]:
        return link_flows(self._slices, self._pairing, self._flow_uses)

    def _flow_uses(self, number: int) -> Iterator[tuple[Role, Hashable]]:
        event = self._event(number)
        if event.HasField("legacy"):
            yield from flow_uses(self._events.plans[number], event.legacy)
        for flow in sorted([*event.flows, *event.old_flows]):
            yield Role.THROUGH, flow
        for flow in sorted([*event.flow_ends, *event.old_flow_ends]):
            yield Role.LAST, flow


def _entries(annotations: Any, interned: _Interned) -> dict[str, object]:
    keys = interned["keys"]
    return {keys.get(a.key_iid) or text(a.key): _value(a, interned) for a in annotations}


def _value(annotation: Any, interned: _Interned) -> object:
    for descriptor, value in annotation.ListFields():
        match descriptor.name:
            case "bool" | "uint" | "int" | "double" | "pointer" | "proto":
                return value
            case "text" | "json":
                return text(value)
            case "text_iid":
                return interned["texts"].get(value)
            case "entries":
                return _entries(value, interned)
            case "items":
                return [_value(item, interned) for item in value]
            case "nested":
                return _nested(value)
    return None


def _nested(value: Any) -> object:
    if value.type == _NESTED_DICT:
        return dict(zip(map(text, value.keys), map(_nested, value.values), strict=False))
    if value.type == _NESTED_ARRAY:
        return [_nested(item) for item in value.items]
    numbers = (getattr(value, name) for name in ("int", "double", "bool") if value.HasField(name))
    return next(numbers, text(value.text))
