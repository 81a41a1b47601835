"""The part of Perfetto's schema that track events need, in views for protobuf's C parser.

Python pays for each field that it touches, so the reader lets the parser split every packet into
a shape, which thousands of packets share and which is interpreted once, and the few values that
differ. Text is declared as bytes, so that a name that is not UTF-8 cannot reject a whole trace.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

__all__ = [
    "FullPacket",
    "FullTrace",
    "RawTrace",
    "ShapePacket",
    "ShapeTrace",
    "TimeTrace",
    "ValueTrace",
]

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
STATE_CLEARED, NEEDS_STATE = 1, 2

# Each field is `name=number:type`, with `*` before a repeated type.
_SHAPE = {
    "Trace": "packet=1:*Packet",
    "Packet": """clock_snapshot=6:Snapshot sequence=10:uint32 event=11:Event interned=12:Interned
        flags=13:uint32 config=33:Nothing stats=35:Stats state_cleared=41:bool
        previous_dropped=42:bool thread=44:Thread compressed=50:bytes clock=58:uint32
        defaults=59:Defaults track=60:Track service=69:Service first_on_sequence=87:bool
        zstd_compressed=133:bytes""",
    "Event": """delta_us=1:int64 category_iids=3:*uint64 legacy=6:Legacy type=9:int32
        name_iid=10:uint64 track=11:uint64 absolute_us=16:int64 categories=22:*bytes name=23:bytes
        int_tracks=31:*uint64 double_tracks=45:*uint64""",
    "Legacy": """name_iid=1:uint64 phase=2:int32 duration_us=3:int64 unscoped_id=6:uint64
        id_scope=7:bytes local_id=10:uint64 global_id=11:uint64 instant_scope=14:int32
        pid=18:int32 tid=19:int32""",
    "Interned": "categories=1:*Entry names=2:*Entry keys=3:*Entry texts=29:*Entry",
    "Entry": "iid=1:uint64 text=2:bytes",
    "Defaults": "event=11:Event clock=58:uint32",
    "Snapshot": "clocks=1:*Clock primary=2:uint32",
    "Clock": "id=1:uint32 timestamp=2:uint64 incremental=3:bool unit_ns=4:uint64",
    "Track": """uuid=1:uint64 name=2:bytes process=3:Process thread=4:Thread parent=5:uint64
        counter=8:Counter static_name=10:bytes atrace_name=13:bytes""",
    "Process": "pid=1:int32 name=6:bytes",
    "Thread": "pid=1:int32 tid=2:int64 name=5:bytes reference_us=6:int64",
    "Counter": "type=1:int32 unit=3:int32 multiplier=4:int64 incremental=5:bool unit_name=6:bytes",
    "Stats": """buffers=1:*Buffer chunks_discarded=8:uint64 patches_discarded=9:uint64
        invalid_packets=10:uint64""",
    "Buffer": """chunks_overwritten=3:uint64 patches_failed=6:uint64 abi_violations=9:uint64
        chunks_discarded=18:uint64 trace_writer_packet_loss=19:uint64""",
    "Service": "tracing_started=2:bool buffers_read=4:bool",
    "Nothing": "",
}
_VALUES = {
    "Event": "ints=12:*int64 int=30:int64 double=44:double doubles=46:*double",
}
_DETAILS = {
    "Packet": "timestamp=8:uint64",
    "Event": """annotations=4:*Annotation old_flows=36:*uint64 old_flow_ends=42:*uint64
        flows=47:*fixed64 flow_ends=48:*fixed64""",
    "Legacy": "bind_id=8:uint64 bind_to_enclosing=12:bool flow_direction=13:int32",
    "Annotation": """key_iid=1:uint64 bool=2:bool uint=3:uint64 int=4:int64 double=5:double
        text=6:bytes pointer=7:uint64 nested=8:Nested json=9:bytes key=10:bytes
        entries=11:*Annotation items=12:*Annotation proto=14:bytes text_iid=17:uint64""",
    "Nested": """type=1:int32 keys=2:*bytes values=3:*Nested items=4:*Nested int=5:int64
        double=6:double bool=7:bool text=8:bytes""",
}


def text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def _view(*tables: dict[str, str]) -> tuple[Any, Any]:
    """The Trace and Packet classes that hold the fields of all the tables."""
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="view.proto")
    for name in dict.fromkeys(name for table in tables for name in table):
        message = file.message_type.add(name=name)
        for spec in " ".join(table.get(name, "") for table in tables).split():
            field_name, number, kind = spec.replace("=", ":").split(":")
            label = kinds.LABEL_REPEATED if kind.startswith("*") else kinds.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=int(number), label=label)
            kind = kind.lstrip("*")
            if kind[0].isupper():
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
    pool: Any = descriptor_pool.DescriptorPool()
    pool.Add(file)
    trace, packet = (pool.FindMessageTypeByName(name) for name in ("Trace", "Packet"))
    return message_factory.GetMessageClass(trace), message_factory.GetMessageClass(packet)


RawTrace, _ = _view({"Trace": "packet=1:*bytes", "Packet": ""})
# Read as a bool, a timestamp tells the shape only that it is there.
ShapeTrace, ShapePacket = _view(_SHAPE, {"Packet": "timed=8:bool"})
# The parser merges a singular message that repeats, so all timestamps land in one list.
TimeTrace, _ = _view({"Trace": "packet=1:Packet", "Packet": "timestamps=8:*int64"})
ValueTrace, _ = _view({"Trace": "packet=1:*Packet", "Packet": "event=11:Event"}, _VALUES)
FullTrace, FullPacket = _view(_SHAPE, _VALUES, _DETAILS)
