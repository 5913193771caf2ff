"""The one way in which JSON in Redis is versioned, read and written.

Releases share a Redis during an upgrade, so any record may hold fields that this release does not know, at any depth.
`load` sets them aside in the value that holds them, and `dump` writes them back. They follow a value through
`model_copy` and into other records. Pydantic's own `model_dump` and `model_dump_json` leave them out, so use those for
what is printed, and never for what is stored.

To change a format, add a field with a default. `Lessons` is the exception, and says why.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from operator import getitem
from typing import Any, Literal, TypeVar, cast

from pydantic import BaseModel
from pydantic_core import to_json
from redis import Redis
from redis.client import Pipeline

from agent.core.values import Value

V = TypeVar("V", bound=Value)
_Path = tuple[str | int, ...]
_SCALARS = (str, int, float, type(None))
"""Most of a large table, and not worth a call each."""


class Record(Value):
    """A value that outlives the process that wrote it."""

    version: Literal[1] = 1
    """A record of a later version fails to load."""


def load(kind: type[V], stored: str | bytes) -> V:
    """Raises `ValidationError`."""
    return kind.model_validate_json(stored, extra="allow")


def dump(value: Value) -> str:
    fields: Any = value.model_dump(mode="json")
    for path, unknown in _unknown_in(value):
        reduce(getitem, path, fields).update(unknown)
    return to_json(fields, inf_nan_mode="null").decode()


def rewrite(
    client: Redis,
    key: str,
    read: Callable[[str | None], V],
    change: Callable[[V], V],
    also: Mapping[str, str] | None = None,
) -> bool:
    """Change a record that others may be changing too, and set the keys of `also` with it. True if it differs.

    `change` may be called again, and keeps unknown fields by making its result with `model_copy`.
    """

    def swap(pipeline: Pipeline) -> bool:
        before = read(cast("str | None", pipeline.get(key)))
        after = change(before)
        pipeline.multi()
        pipeline.mset({key: dump(after), **(also or {})})
        return after.model_dump() != before.model_dump()

    return bool(client.transaction(swap, key, value_from_callable=True))  # type: ignore[arg-type]


def _unknown_in(value: object, path: _Path = ()) -> Iterator[tuple[_Path, dict[str, Any]]]:
    """The unknown fields of each value that has some, and where that value is."""
    children: Iterable[tuple[str | int, object]] = ()
    if isinstance(value, tuple | list):
        children = enumerate(value)
    elif isinstance(value, dict):
        children = value.items()
    elif isinstance(value, BaseModel):
        children = ((name, getattr(value, name)) for name in value.__pydantic_fields__)
        if value.model_extra:
            yield path, value.model_extra
    for step, child in children:
        if not isinstance(child, _SCALARS):
            yield from _unknown_in(child, (*path, step))
