"""Ways to damage a file. Flipped bytes seldom get past the syntax, so most change its meaning."""

import gzip
import json
import re
import sqlite3
from contextlib import closing, suppress

from google.protobuf.descriptor import FieldDescriptor

from rocmtest.traces.perfetto.schema import FullTrace

NUMBERS = [0, 1, -1, 2, 3, 6, 64, 255, 2**31 - 1, 2**32, 2**63 - 1, -(2**63), 2**63, 2**64 - 1]
DECIMALS = [0.5, -1e308, 1e308, float("inf"), float("nan")]
TEXTS = ["", " ", "x", "\x1b[2J\x9b\x07", "\r", "\0", "é²", "٣", "=1", "1e999", "1,5", "9" * 5000]
TEXTS += ["null", "[]", '{"message": 1}', "[" * 5000, "KERNEL_DISPATCH", "MARKER_CORE_API"]


def of_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at, source = rng.randrange(len(data)), rng.randrange(len(data))
        match rng.randrange(8):
            case 0:
                del data[at + 1 : at + rng.choice([2, 9, len(data)])]
            case 1:
                data[at:at] = data[source : source + rng.randint(1, 30)]
            case 2:
                data[at : at + 8] = rng.choice([b"\0", b"\xff", b"\x7f"]) * 8
            case 3:
                data[at] = rng.randrange(70)
            case _:
                data[at] ^= rng.choice([1, 2, 16, 128, 255])
    return bytes(data)


def of_gzip(data, rng):
    return of_bytes(gzip.compress(data, mtime=0), rng)


def of_json(data, rng):
    def places(value):
        if isinstance(value, dict | list):
            for key in value if isinstance(value, dict) else range(len(value)):
                yield value, key
                yield from places(value[key])

    document = json.loads(data)
    odd = [*NUMBERS, *DECIMALS, *TEXTS, 10**200, 10**400, "\ud800", None, True, [], {}, [[]]]
    for _ in range(rng.randint(1, 2)):
        parent, key = rng.choice(list(places(document)) or [([0], 0)])
        if rng.random() < 0.15:
            del parent[key]
        elif isinstance(parent, dict) and rng.random() < 0.1:
            parent[rng.choice(TEXTS)] = parent.pop(key)
        else:
            parent[key] = rng.choice(odd)
    return json.dumps(document).encode()


def of_csv(data, rng):
    """Replaces cells, and sometimes keeps only the first row, so that a column changes type."""
    lines = data.decode().splitlines(keepends=True)[: rng.choice([2, None])]
    parts = re.split(r"([,\n])", "".join(lines))
    for _ in range(rng.randint(1, 3)):
        odd = [*NUMBERS, *DECIMALS, *TEXTS, 10**400, *parts[:20]]
        parts[rng.randrange(0, len(parts), 2)] = str(rng.choice(odd))
    return "".join(parts).encode()


def of_perfetto(data, rng):
    trace = FullTrace.FromString(data)
    for _ in range(rng.randint(1, 8)):
        if rng.random() < 0.2:
            trace.packet.append(rng.choice(trace.packet))
        else:
            _set_a_field(rng.choice(trace.packet), rng)
    return trace.SerializeToString()


def _set_a_field(message, rng):
    present = [field for field, _ in message.ListFields()]
    if not (fields := rng.choice([present, None]) or list(message.DESCRIPTOR.fields)):
        return
    field = rng.choice(fields)
    old = getattr(message, field.name)
    if field.type == FieldDescriptor.TYPE_MESSAGE:
        if hasattr(old, "add"):
            old = rng.choice(old) if old and rng.random() < 0.7 else old.add()
        _set_a_field(old, rng)
        return
    values = {
        FieldDescriptor.TYPE_BYTES: [b"\xff", *(text.encode() for text in TEXTS)],
        FieldDescriptor.TYPE_DOUBLE: DECIMALS,
        FieldDescriptor.TYPE_BOOL: [False, True],
    }
    value = rng.choice(values.get(field.type, [*NUMBERS, *b"BEXbeSFstfi"]))
    with suppress(ValueError):  # The number is too wide for this field.
        old.append(value) if hasattr(old, "append") else setattr(message, field.name, value)


def of_database(path, rng):
    """Changes the file itself, since Python 3.10 cannot open a database from bytes."""
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("PRAGMA synchronous = OFF")
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        for (table,) in rng.sample(tables, 2):
            column = rng.choice(db.execute(f"PRAGMA table_info({table})").fetchall())[1]
            value = rng.choice([*NUMBERS[:-2], *DECIMALS, *TEXTS, None, b"\xff", b"HIP_"])
            rows = rng.choice(["", "WHERE rowid % 2"])
            with suppress(sqlite3.IntegrityError):
                db.execute(f'UPDATE {table} SET "{column}" = ? {rows}', [value])
    return path.read_bytes()
