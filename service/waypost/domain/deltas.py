"""Bytes as their difference from similar bytes.

A difference is the lengths of a shared start and a shared end, and a zstd frame of the rest that uses the
rest of the base as its dictionary. Finding the shared parts first is some fifty times faster than zstd alone
for a list that was appended to.
"""

import struct
from collections.abc import Callable

import zstandard

# A msgpack list or map starts with its length, so the shared start is looked for behind that.
_LEAD = 8
_HEADER = struct.Struct("<II")
_LEVEL = 1
_without_dictionary = zstandard.ZstdCompressor(level=_LEVEL)


def difference(value: bytes, base: bytes = b"") -> bytes:
    view = memoryview(value)
    room = max(0, min(len(value), len(base)) - _LEAD)
    start = _longest(room, lambda known, n: base.startswith(view[_LEAD + known : _LEAD + n], _LEAD + known))
    end = _longest(
        room - start,
        lambda known, n: base.startswith(view[len(value) - n : len(value) - known], len(base) - n),
    )
    rest = value[:_LEAD] + value[_LEAD + start : len(value) - end]
    dictionary = base[_LEAD + start : len(base) - end]
    if len(dictionary) < _LEAD:
        return _HEADER.pack(start, end) + _without_dictionary.compress(rest)
    parameters = zstandard.ZstdCompressionParameters.from_level(
        _LEVEL,
        source_size=len(rest),
        dict_size=len(dictionary),
        # By default zstd would look at only the last part of a large dictionary.
        window_log=min(27, max(10, (len(rest) + len(dictionary)).bit_length())),
        hash_log=min(24, max(10, len(dictionary).bit_length() - 3)),
    )
    compressor = zstandard.ZstdCompressor(compression_params=parameters, dict_data=_as_dictionary(dictionary))
    return _HEADER.pack(start, end) + compressor.compress(rest)


def restore(delta: bytes, base: bytes = b"") -> bytes:
    start, end = _HEADER.unpack_from(delta)
    dictionary = base[_LEAD + start : len(base) - end]
    decompressor = zstandard.ZstdDecompressor(
        _as_dictionary(dictionary) if len(dictionary) >= _LEAD else None
    )
    rest, shared = decompressor.decompress(delta[_HEADER.size :]), memoryview(base)
    return b"".join((rest[:_LEAD], shared[_LEAD : _LEAD + start], rest[_LEAD:], shared[len(base) - end :]))


def _as_dictionary(content: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(content, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def _longest(limit: int, extends: Callable[[int, int], bool]) -> int:
    """The longest match up to `limit`, where `extends(known, n)` compares only the bytes between the two."""
    known = 0
    while known < limit:
        middle = (known + limit + 1) // 2
        if extends(known, middle):
            known = middle
        else:
            limit = middle - 1
    return known
