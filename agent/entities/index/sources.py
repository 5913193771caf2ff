"""What the index holds for one database, and under which keys.

Each indexed source has two groups of entries. Its values are keyed by their words. Its distinct words are in buckets,
by first sound and by last letters, so that a misspelled word is compared with a few buckets and not with every value.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from sqlalchemy import make_url

from agent.core.values import Value
from agent.database.changes import Look
from agent.database.database import Database
from agent.database.schema import ColumnId, TableId
from agent.entities.matching.spelling import codes
from agent.text.keys import keys
from agent.text.stop_words import FILLERS

FORMAT = 1
"""Part of each collection's name. Raise it when keys or entries change, and every index is built anew."""
CATALOG = "catalog"
"""The group, and the key, of the entry that holds the `Catalog`."""
SEPARATOR = "\x1f"
"""Between the parts of a person's name in an entry."""


class Source(Value):
    """A column of names, or the columns that make up a person's name."""

    table: TableId
    columns: tuple[str, ...]
    person: bool = False
    count: int = 0
    fingerprint: str = ""
    complete: bool = True
    sampled: bool = False
    """Its table is too large to read, so it has only the values of some rows."""

    @property
    def group(self) -> str:
        return "s" + digest(self.table.schema, self.table.name, *self.columns)

    @property
    def column_ids(self) -> tuple[ColumnId, ...]:
        return tuple(ColumnId(self.table, name) for name in self.columns)

    @property
    def label(self) -> str:
        return f"{self.table.label}.{' + '.join(self.columns)}"


class Catalog(Value):
    """Written last, so that a source is searched only once it is all there."""

    sources: tuple[Source, ...]
    plan: str
    """A digest of the schema and settings that the sources were chosen by. Empty while tables are left to read."""
    stamp: str
    """The size and time of the database's file, if it is one."""
    seconds: float
    """How long the sources took to read."""
    moved_at: float = 0
    """The database's, when they were read. After a later move, a name may hold another column's values."""
    tables: dict[str, Look] = {}
    """The last read of each table, by its outline. An index of the first release has none, and goes by `plan`."""


def digest(*texts: str) -> str:
    hasher = hashlib.blake2b(digest_size=8)
    for text in texts:
        hasher.update(text.encode("utf-8", "replace") + b"\0")
    return hasher.hexdigest()


@lru_cache(maxsize=64)
def file_of(database: Database) -> Path | None:
    url = make_url(database.settings.url.get_secret_value())
    if url.get_backend_name() not in ("sqlite", "duckdb") or not url.database:
        return None
    return Path(url.database.removeprefix("file:")).expanduser().resolve()


def collection_of(database: Database) -> str:
    """Named after the URL, password aside, so that one database's values are never served for another."""
    url = make_url(database.settings.url.get_secret_value()).difference_update_query(["password"])
    return f"names_{FORMAT}_{digest(database.name, url.render_as_string(), str(file_of(database) or ''))}"


def word_key(word: str) -> str:
    return "w_" + word[:60]


def whole_key(words: Iterable[str]) -> str:
    """The same however the value is spaced and punctuated."""
    return "v_" + "".join(words)[:120]


def value_keys(text: str) -> set[str]:
    words = keys(text)
    found = {whole_key(words), *map(word_key, words)}
    if len(words) > 2:
        found.update(word_key(one + other) for one, other in pairwise(words))
        found.add(whole_key(word for word in words if word not in FILLERS))
    return found


def bucket_keys(word: str, sounds: Iterable[str]) -> set[str]:
    return {f"t_{word[-2:]}", *(f"h_{sound[0]}" for sound in sounds)}


def buckets(values: Iterable[str]) -> set[str]:
    """Each bucket is its key, then each word followed by its sound."""
    found: dict[str, list[str]] = defaultdict(list)
    for word in sorted({word for value in values for word in keys(value)}):
        if word.isalpha() and 1 < len(word) <= 40:
            sound = codes(word)[0].replace(" ", "")
            line = f"{word} {sound}"
            for key in bucket_keys(word, [sound]):
                found[key].append(line)
    return {" ".join((key, *lines)) for key, lines in found.items()}


def bucket_group(group: str) -> str:
    return f"{group}_words"
