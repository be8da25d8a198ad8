"""JSON that loses nothing: numbers of any size, and the exact text of a stored value."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Any, NoReturn

_PUNCTUATION = re.compile(r"[\s,:]*")


def _not_json(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def _integer(digits: str) -> int:
    # int() refuses text of more than a few thousand digits; Decimal does not.
    return int(digits) if len(digits) < 600 else int(Decimal(digits))


class _Spelled(float):
    """A float such as 1.10, which is printed and written back as it was read."""

    text: str

    def __repr__(self) -> str:
        return self.text


def _fraction(text: str) -> "float | Decimal | RawJson":
    """A float if that is the same number, printed in its shortest form or with 17 digits."""
    number = float(text)
    if repr(number) == text:
        return number
    exact = Decimal(text, Context(traps=[]))
    if exact.is_nan():
        return RawJson(text)  # Its exponent is beyond even a Decimal.
    if exact.as_tuple() == Decimal(repr(number)).as_tuple():
        return number
    if exact not in (Decimal(repr(number)), Decimal(f"{number:.17g}")):
        return exact
    spelled = _Spelled(number)
    spelled.text = text
    return spelled


_DECODER = json.JSONDecoder(parse_int=_integer, parse_float=_fraction, parse_constant=_not_json)
decode = _DECODER.decode


@dataclass(frozen=True)
class RawJson:
    """JSON text to be stored exactly as it is, such as an entry's `raw`."""

    text: str

    def __post_init__(self) -> None:
        json.loads(self.text, parse_int=str, parse_float=str, parse_constant=_not_json)


def encode(value: Any) -> str:
    """Compact JSON. Whatever would not read back as it was written is an error."""
    if isinstance(value, RawJson | _Spelled):
        return value.text
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{_key(key)}:{encode(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(encode, value)) + "]"
    if isinstance(value, int | Decimal) and not isinstance(value, bool):
        number = Decimal(value)
        return str(number) if number.is_finite() else _not_json(str(number))
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _key(key: object) -> str:
    if not isinstance(key, str):
        raise TypeError(f"JSON keys must be strings, not {type(key).__name__}: {key!r}")
    return encode(key)


def raw_items(text: str) -> Iterator[str]:
    """The exact text of each item of a valid JSON array, or each key and value of an object."""
    text = text.strip()
    end = 1
    while (gap := _PUNCTUATION.match(text, end)) and gap.end() < len(text) - 1:
        _, end = _DECODER.raw_decode(text, gap.end())
        yield text[gap.end() : end]


def raw_members(text: str) -> dict[str, str]:
    """The exact text of each member of a valid JSON object."""
    items = raw_items(text)
    return {decode(key): value for key, value in zip(items, items, strict=True)}


def raw_member(text: str, name: str) -> str:
    return raw_members(text)[name]
