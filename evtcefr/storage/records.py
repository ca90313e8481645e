"""Dataclasses to and from JSON. Each stored format, and each command's result, is one dataclass."""

from collections.abc import Mapping
from dataclasses import field, fields, is_dataclass
from typing import Any, TypeVar

from evtcefr.errors import UserError

T = TypeVar("T")
INLINED = {"inlined": True}
"""The metadata of a field that holds a dataclass, whose own fields JSON has in its place."""


def optional() -> Any:
    """A field that JSON leaves out while it is None. Other fields are written as null."""
    return field(default=None, metadata={"optional": True})


def as_json(value: Any) -> Any:
    """`value` as dictionaries and lists. A field such as ``from_`` loses its final underscore."""
    if isinstance(value, Mapping):
        return {key: as_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    if not is_dataclass(value):
        return value
    found: dict[str, Any] = {}
    for each in fields(value):
        content = as_json(getattr(value, each.name))
        if "inlined" in each.metadata:
            found |= content
        elif content is not None or "optional" not in each.metadata:
            found[each.name.removesuffix("_")] = content
    return found


def from_json(kind: type[T], content: Any, *, source: object) -> T:
    """The `kind` that `content` describes. Unknown keys are ignored, and a wrong type is a `UserError`."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(kind).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise UserError(f"{source} is damaged ({place}: {first['msg']}). Restore it from a copy.") from error
