"""A stand-in for the OTF2 library that writes archives the way rocprofv3 does.

It serves where the otf2 package is absent or too slow. test_otf2.py shows it to otf2-print.
"""

import struct
import zlib

CHUNK_SIZE = 256 << 10
UNDEFINED = b"\xff"


def number(value):
    size = (value.bit_length() + 7) // 8
    return bytes([size]) + value.to_bytes(size, "little")


def record(kind, *fields):
    body = b"".join(fields)
    length = bytes([len(body)]) if len(body) < 255 else b"\xff" + struct.pack("<Q", len(body))
    return bytes([kind]) + length + body


def chunked(records, numbered=False):
    chunks, body, first, last = [], bytearray(), 1, 0

    def header():
        return b"\x03\x42" + struct.pack("<QQ", *((first, last) if numbered else (1, 0)))

    for each in records:
        if len(body) + len(each) > CHUNK_SIZE - 32:
            chunks.append((header() + body).ljust(CHUNK_SIZE, b"\0"))
            body, first = bytearray(), last + 1
        body += each
        last += 1
    return b"".join(chunks) + header() + body + b"\x02\x01"


def write_archive(anchor, locations, ticks_per_second=10**9):
    """`locations` maps a name to events `(time, region, category)`; a leave's category is None."""
    strings, regions, encoded = {}, {}, {}

    def ref(text):
        return strings.setdefault(text, number(zlib.crc32(text.encode()) or 1))

    def event(time, region, category):
        if (region, category) not in encoded:
            regions[region] = ref(region)
            start = b"\x0d"
            if category is not None:
                start = record(6, number(1), number(0), b"\x0b", ref(category)) + b"\x0c"
            encoded[region, category] = start + ref(region)
        return b"\x05" + time.to_bytes(8, "little") + encoded[region, category]

    folder = anchor.with_suffix("")
    folder.mkdir()
    zero = number(0)
    definitions = [
        record(11, zero, ref("category"), b"\x0b", ref("category")),
        record(12, zero, ref("app"), ref("node"), UNDEFINED),
        record(13, zero, ref("app"), b"\x01", zero, UNDEFINED),
    ]
    for index, (name, events) in enumerate(locations.items()):
        written = [event(*each) for each in events]
        (folder / f"{index}.evt").write_bytes(chunked(written, numbered=True))
        (folder / f"{index}.def").write_bytes(chunked([]))
        definitions.append(
            record(14, number(index), ref(name), b"\x01", number(len(written)), zero)
        )
    definitions += [record(15, r, r, r, b"\x01", r, zero, zero) for r in regions.values()]
    definitions[:0] = [record(10, r, text.encode(), b"\0") for text, r in strings.items()]
    definitions.insert(0, record(5, number(ticks_per_second), zero, zero, zero))
    anchor.with_suffix(".def").write_bytes(chunked(definitions))
    sizes = struct.pack("<QQBBQQ", CHUNK_SIZE, CHUNK_SIZE, 1, 1, len(locations), len(definitions))
    anchor.write_bytes(b"\x03\x42OTF2\0\x03\x02\x03\0\x02" + sizes + bytes(23) + b"\x02\x01\0")
    return anchor
