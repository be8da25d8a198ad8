"""Values too large for one request, as a small record that names its parts.

A part is named by its content, and a value is cut at the same places however long it grows. So a
conversation that is saved at every step stores little more than what the step added.
"""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from typing import Any, TypedDict

from ._errors import RefusedError

LARGEST_VALUE = 64 * 2**20
PARTS = "part/"

_SIZES = (256 * 2**10, 32 * 2**10, 4 * 2**10)
# A serialised list starts with its length, which would otherwise change the first part each time.
_OPENING = 8
_LONGEST_BODY = 32 * 2**10
# The values that one batch reads share 4 MiB equally. This leaves room for base64.
_BYTES_A_BATCH = 2_750_000
_OPS_A_BATCH = 100


class Record(TypedDict):
    body: "list[Any] | Cut"
    parts: list[str]


class Cut(TypedDict):
    """Bytes, as their two ends and the keys of the parts between."""

    ends: str
    middle: list[str]


class Packer:
    """Makes records, and gathers their new `parts` by key. One `scope` shares its equal parts."""

    def __init__(self, scope: str = "") -> None:
        self.scope = scope
        self.parts: dict[str, bytes] = {}

    def cut(self, data: bytes) -> Cut:
        if len(data) > LARGEST_VALUE:
            detail = f"A value of {len(data):,} bytes is over the limit of 64 MiB."
            raise RefusedError("too_large", detail)
        keys, at = [], _OPENING
        for size in _SIZES:
            while len(data) - at >= size:
                part = data[at : at + size]
                keys.append(f"{PARTS}{self.scope}{sha256(part).hexdigest()[:32]}.{size}")
                self.parts[keys[-1]] = part
                at += size
        return {"ends": b64encode(data[:_OPENING] + data[at:]).decode(), "middle": keys}

    def record(self, outline: list[Any]) -> Record:
        """`outline` is nested lists, in which every dict is a cut."""
        text = json.dumps(outline)
        body = outline if len(text) <= _LONGEST_BODY else self.cut(text.encode())
        return {"body": body, "parts": list(dict.fromkeys(_keys_in([body, outline])))}


def outline_of(record: Record, parts: Mapping[str, bytes]) -> list[Any]:
    """It takes only the parts that `outline_parts` names."""
    body = record["body"]
    return list(body if isinstance(body, list) else json.loads(join(body, parts)))


def outline_parts(record: Record) -> list[str]:
    return [] if isinstance(record["body"], list) else record["body"]["middle"]


def join(cut: Cut, parts: Mapping[str, bytes]) -> bytes:
    ends = b64decode(cut["ends"])
    return b"".join([ends[:_OPENING], *(parts[key] for key in cut["middle"]), ends[_OPENING:]])


def encode_part(part: bytes) -> str:
    return b64encode(zlib.compress(part, 1)).decode()


def decode_part(text: str) -> bytes:
    return zlib.decompress(b64decode(text))


def in_batches(keys: Iterable[str]) -> Iterator[list[str]]:
    """The keys of parts, in groups that one batch can read."""
    left = sorted(keys, key=_size, reverse=True)
    while left:
        count = min(_OPS_A_BATCH, _BYTES_A_BATCH // _size(left[0]))
        yield left[:count]
        left = left[count:]


def _size(key: str) -> int:
    return int(key.rpartition(".")[2])


def _keys_in(outline: Any) -> Iterator[str]:
    if isinstance(outline, dict):
        yield from outline["middle"]
    elif isinstance(outline, list):
        for each in outline:
            yield from _keys_in(each)
