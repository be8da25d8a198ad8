"""Making the typed answers of `_answers` from decoded JSON."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")

_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def build(kind: type[T], body: Mapping[str, Any], **parts: Any) -> T:
    """Fills a dataclass and those inside it, passing over fields that a newer service adds.

    A field whose name is one of Python's keywords ends in an underscore.
    """
    known = {
        each.name: _typed(_hints(kind)[each.name], body.get(each.name.removesuffix("_")))
        for each in fields(kind)  # type: ignore[arg-type]
        if each.name in body or each.default is MISSING
    }
    return kind(**(known | parts))


def _typed(hint: Any, value: Any) -> Any:
    if value is None:
        return None
    if isinstance(hint, UnionType):
        return _typed(get_args(hint)[0], value)
    if get_origin(hint) is list:
        return [_typed(get_args(hint)[0], item) for item in value]
    return build(hint, value) if isinstance(hint, type) and is_dataclass(hint) else value
