"""Walking a graph that is given by a function."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def breadth_first(start: T, step: Callable[[T], Iterable[T]]) -> Iterator[T]:
    """The start, and all that steps lead to from it: each once, the nearest first."""
    found, seen = [start], {start}
    for node in found:
        yield node
        found += (new := [one for one in dict.fromkeys(step(node)) if one not in seen])
        seen.update(new)
