"""A cached property for objects that many questions use at once."""

import threading
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, overload

T = TypeVar("T")

_locks: "dict[tuple[int, str], threading.RLock]" = {}
"""Of the values that are being computed, by object and name. Kept here, so that objects can still be copied."""


class cached_property(Generic[T]):
    """Computed once for each object, while other objects go on.

    The standard one has a single lock for all objects of a class in Python 3.11, so one question that waited would hold
    up the others. Later it has none, so a hundred questions would each build the same index.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...

    @overload
    def __get__(self, instance: object, owner: type | None = None) -> T: ...

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        values, key = vars(instance), (id(instance), self._name)
        with _locks.setdefault(key, threading.RLock()):
            try:
                if self._name not in values:
                    return values.setdefault(self._name, self._compute(instance))
                return values[self._name]
            finally:
                _locks.pop(key, None)
