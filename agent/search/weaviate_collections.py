"""Filling Weaviate's collections, and replacing one behind an alias so that readers never see it half built."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar
from uuid import UUID

from weaviate import WeaviateClient
from weaviate.classes.data import DataObject
from weaviate.classes.query import Filter
from weaviate.exceptions import UnexpectedStatusCodeError, WeaviateQueryError

from agent.core.errors import AskrowError, Unavailable
from agent.search.weaviate_connection import NoRoom, WeaviateConnection

T = TypeVar("T")

_ABANDONED_SECONDS = 24 * 3600
_DELETED_AT_ONCE = 2_000


def alias_of(collection: str) -> str:
    return f"Askrow_{collection}"


def target_of(client: WeaviateClient, alias: str) -> str | None:
    """The collection that readers of the alias see."""
    found = client.alias.get(alias_name=alias)
    return found.collection if found and client.collections.exists(found.collection) else None


@contextmanager
def replacing(connection: WeaviateConnection, alias: str, **config: Any) -> Iterator[str]:
    """Gives the name of a new collection, made with `config`. If the block succeeds, the alias moves to it."""
    name = f"{alias}_{int(time.time())}_{secrets.token_hex(4)}"
    try:
        connection.call(lambda client: client.collections.create(name, **config))
    except NoRoom:
        # What a killed build left behind may be all that is in the way.
        connection.call(lambda client: _delete_unfinished(client, alias, time.time()))
        connection.call(lambda client: client.collections.create(name, **config))
    try:
        yield name
    except BaseException:
        with suppress(AskrowError):
            connection.call(lambda client: client.collections.delete(name), 5)
        raise
    connection.call(lambda client: _swap(client, alias, name))


def insert(connection: WeaviateConnection, collection: str, objects: Sequence[DataObject[Any, None]]) -> None:
    """The client only returns the errors of a batch. Here they are raised."""
    errors = connection.call(lambda client: client.collections.use(collection).data.insert_many(objects)).errors
    if errors:
        reason = next(iter(errors.values())).message[:200]
        raise Unavailable(f"Weaviate did not store {len(errors)} of {len(objects)} entries ({reason}). Check its log.")


def delete(connection: WeaviateConnection, collection: str, ids: Sequence[UUID]) -> None:
    def delete_some(some: Sequence[UUID], client: WeaviateClient) -> None:
        if (
            failed := client.collections.use(collection)
            .data.delete_many(Filter.by_id().contains_any(list(some)))
            .failed
        ):
            raise Unavailable(f"Weaviate did not remove {failed} of {len(some)} entries. Check its log.")

    for start in range(0, len(ids), _DELETED_AT_ONCE):
        connection.call(partial(delete_some, ids[start : start + _DELETED_AT_ONCE]))


def search_alias(connection: WeaviateConnection, alias: str, fetch: Callable[[WeaviateClient], list[T]]) -> list[T]:
    """What `fetch` finds under the alias. Nothing if no collection was ever built for it."""

    def search(client: WeaviateClient) -> list[T]:
        try:
            return fetch(client)
        except WeaviateQueryError:
            # Either it was never built, or the alias moved on while the search was under way.
            return fetch(client) if target_of(client, alias) else []

    return connection.read(search)


def _swap(client: WeaviateClient, alias: str, name: str) -> None:
    old = client.alias.get(alias_name=alias)
    if not old:
        try:
            client.alias.create(alias_name=alias, target_collection=name)
        except UnexpectedStatusCodeError:
            # Another worker may have built the first index at the same time.
            old = client.alias.get(alias_name=alias)
            if not old:
                raise
    if old:
        client.alias.update(alias_name=alias, new_target_collection=name)
        client.collections.delete(old.collection)
    _delete_unfinished(client, alias, time.time() - _ABANDONED_SECONDS)


def _delete_unfinished(client: WeaviateClient, alias: str, before: float) -> None:
    in_use = target_of(client, alias)
    for other in client.collections.list_all():
        owner, _, started = other.rpartition("_")[0].rpartition("_")
        if owner == alias and other != in_use and started.isdigit() and int(started) < before:
            client.collections.delete(other)
