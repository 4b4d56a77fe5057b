"""Takes Blosc chunks apart and puts them together, as writers with several threads leave them."""

import struct

import numcodecs

COPIED = 0x2
HEADER = 16


def codec(name="lz4", shuffle=1, block=1 << 17, level=5):
    """Blosc multiplies the block size by the size of a value, for the codecs that split blocks."""
    return {"id": "blosc", "cname": name, "clevel": level, "shuffle": shuffle, "blocksize": block}


def starts_of(chunk):
    decoded, block = struct.unpack_from("<II", chunk, 4)
    count = 0 if chunk[2] & COPIED else -(-decoded // block)
    return list(struct.unpack_from(f"<{count}I", chunk, HEADER))


def with_starts(chunk, starts):
    table = struct.pack(f"<{len(starts)}I", *starts)
    return chunk[:HEADER] + table + chunk[HEADER + len(table) :]


def reordered(chunk, order):
    """`order` gives the numbers of so many blocks, as they are to be stored."""
    starts = starts_of(chunk)
    if not starts:
        return chunk
    ends = dict(zip(sorted(starts), [*sorted(starts)[1:], len(chunk)], strict=True))
    body, moved = bytearray(chunk[: HEADER + 4 * len(starts)]), list(starts)
    for n in order(len(starts)):
        moved[n] = len(body)
        body += chunk[starts[n] : ends[starts[n]]]
    result = with_starts(bytes(body), moved)
    assert numcodecs.Blosc().decode(result) == numcodecs.Blosc().decode(chunk)
    return result
