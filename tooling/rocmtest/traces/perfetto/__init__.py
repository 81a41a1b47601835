"""Perfetto traces: packets are framed, their events decoded, then sorted and paired."""

from rocmtest.traces.allowance import Allowance
from rocmtest.traces.files import StrPath, gc_paused
from rocmtest.traces.model import Trace, losses

__all__ = ["parse_perfetto"]


def parse_perfetto(path: StrPath, data: bytes, allowance: Allowance | None = None) -> Trace:
    # Not above, since every run imports the writer.
    from rocmtest.traces.perfetto.details import Details
    from rocmtest.traces.perfetto.events import Events
    from rocmtest.traces.perfetto.pairing import Pairing

    with gc_paused():
        events = Events(path, data, allowance or Allowance(path))
        pairing = Pairing(events)
        slices, uuids = pairing.slices()
    details = Details(events, pairing, slices)
    events.ts.clear()  # Its number objects would take more memory than the rest of the result.
    tracks = events.planner.tracks
    return Trace(
        str(path),
        "perfetto",
        slices,
        [tracks.describe(uuid) for uuid in uuids],
        tracks.counters(),
        (*pairing.unfinished(), *losses(events.lost)),
        annotations=details.annotations,
        find_flows=details.flows,
    )
