"""Typed access to the fields of a job's hash, which Redis holds as text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeAlias, TypeVar, cast

from redis import Redis

from agent.core.values import Value
from workers.redis.records import dump, load

T = TypeVar("T")
V = TypeVar("V", bound=Value)

Also: TypeAlias = Callable[[Redis], object]
"""Further writes, to the client that it is given. They happen with a step, and exactly once."""
Write: TypeAlias = Callable[[str, str, Also | None], None]


@dataclass(frozen=True)
class Codec(Generic[T]):
    encode: Callable[[T], str]
    decode: Callable[[str], T]

    @classmethod
    def of_words(cls) -> "Codec[T]":
        """For a `Literal` of strings, which are stored as they are."""
        return cls(str, lambda word: cast("T", word))


TEXT = Codec[str](str, str)
COUNT = Codec[int](str, int)
SECONDS = Codec[float](str, float)
SECONDS_OR_NONE = Codec[float | None](lambda at: "" if at is None else str(at), lambda at: float(at) if at else None)
YES_OR_NO = Codec[bool](lambda yes: "yes" if yes else "", bool)
POSITIONS = Codec[tuple[int, ...]](lambda each: " ".join(map(str, each)), lambda text: tuple(map(int, text.split())))
FLAG = Codec[None](lambda _: "1", lambda _: None)
"""For a step that has nothing to keep but that it is done."""


def as_json(kind: type[V]) -> Codec[V]:
    return Codec(dump, partial(load, kind))


@dataclass(frozen=True)
class Steps:
    fields: Mapping[str, str]
    write: Write
    """Stores a field, after which `fields` has it."""

    def of(self, field: str, codec: Codec[T]) -> "Step[T]":
        return Step(self, field, codec)


class Step(Generic[T]):
    def __init__(self, steps: Steps, field: str, codec: Codec[T]) -> None:
        self._steps = steps
        self._field = field
        self._codec = codec

    @property
    def done(self) -> bool:
        return self._field in self._steps.fields

    @property
    def value(self) -> T:
        """Of a step that is done."""
        return self._codec.decode(self._steps.fields[self._field])

    def get(self) -> T | None:
        return self.value if self.done else None

    def save(self, value: T, also: Also | None = None) -> None:
        self._steps.write(self._field, self._codec.encode(value), also)

    def once(self, compute: Callable[[], T]) -> T:
        """What `compute` gave on the first try that got this far."""
        if not self.done:
            self.save(compute())
        return self.value
