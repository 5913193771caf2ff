"""What the settings classes say may stand at each place in the file."""

from collections.abc import Iterator, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, TypeAlias, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

Place: TypeAlias = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

ANY_NAME = "NAME"
"""In a place, stands for a name that the operator chooses."""


def alternatives(annotation: Any) -> list[Any]:
    """The types that an annotation allows, without None."""
    if get_origin(annotation) is Annotated:
        return alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [kind for member in get_args(annotation) for kind in alternatives(member)]
    return [] if annotation is NoneType else [annotation]


def is_section(kind: Any) -> bool:
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, BaseModel)


def is_mapping(kind: Any) -> bool:
    return get_origin(kind) in (dict, Mapping)


def is_list(kind: Any) -> bool:
    return get_origin(kind) in (tuple, list, set, frozenset)


def kinds_at(root: type[BaseModel], place: Place) -> list[Any]:
    """The types allowed at a place. Empty if there is no such setting."""
    kinds: list[Any] = [root]
    for step in place:
        kinds = [inner for kind in kinds for inner in alternatives(_inside(kind, step))]
    return kinds


def _inside(kind: Any, step: str | int) -> Any:
    if is_section(kind) and step in kind.model_fields:
        return kind.model_fields[step].annotation
    if is_mapping(kind):
        return get_args(kind)[1]
    if is_list(kind) and isinstance(step, int):
        return get_args(kind)[0]
    return NoneType


def every_setting(section: type[BaseModel], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], FieldInfo]]:
    """Each key that takes a value, with its place."""
    for name, field in section.model_fields.items():
        kind = alternatives(field.annotation)[0]
        if is_section(kind):
            yield from every_setting(kind, (*above, name))
        elif is_mapping(kind) and is_section(get_args(kind)[1]):
            yield from every_setting(get_args(kind)[1], (*above, name, ANY_NAME))
        else:
            yield (*above, name), field


def dotted(place: Place) -> str:
    return "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in place).removeprefix(".")
