"""The search index, as its users see it: texts that are found by keys which the caller computes."""

from collections.abc import Callable, Collection, Iterable, Sequence, Set
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol, TypeAlias

Keys: TypeAlias = Callable[[str], Iterable[str]]
"""Gives the keys of a text. Keys, groups and collection names are made of `a-z`, `0-9` and `_`."""


class Entry(NamedTuple):
    group: str
    text: str


class Change(NamedTuple):
    added: int = 0
    removed: int = 0


class Writer(Protocol):
    def replace(self, group: str, texts: Set[str], keys: Keys) -> Change:
        """Make the group hold exactly these texts, writing only the difference. Shorter texts are found first."""


class Index(Protocol):
    """Safe to share between threads and processes. Every method raises `Unavailable` or `SetupError` on failure."""

    def find(
        self, collection: str, keys: Sequence[Collection[str]], groups: Collection[str], limit: int
    ) -> list[Entry]:
        """Entries of these groups that have a key from each set in `keys`. None if the collection is not there."""

    def writing(self, collection: str, *, anew: bool) -> AbstractContextManager[Writer]:
        """Change a collection. With `anew` it starts empty, and readers see the old one until the block succeeds."""

    def ping(self) -> None: ...

    def close(self) -> None: ...
