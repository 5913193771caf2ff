"""The index in Weaviate, which many workers share."""

from collections.abc import Collection, Iterable, Iterator, Sequence, Set
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import groupby
from typing import Any
from uuid import NAMESPACE_URL, UUID, uuid5

from weaviate import WeaviateClient
from weaviate.classes.config import Configure, DataType, Property, StopwordsPreset, Tokenization
from weaviate.classes.data import DataObject
from weaviate.classes.query import Filter

from agent.config.search import WeaviateSettings
from agent.search.protocol import Change, Entry, Keys, Writer
from agent.search.weaviate_collections import alias_of, delete, insert, replacing, search_alias, target_of
from agent.search.weaviate_connection import NoRoom, WeaviateConnection

_BATCH, _BATCH_BYTES = 2_000, 4_000_000
_PAGE = 5_000
"""Below the 10,000 results that a server gives by default."""
_BUCKETS = 4_096
"""A filtered listing cannot be paged, so a group is listed by ranges of a number that each entry's id gives it."""


def _config() -> dict[str, Any]:
    exact: dict[str, Any] = {"tokenization": Tokenization.FIELD, "index_searchable": False}
    return {
        "properties": [
            Property(name="group", data_type=DataType.TEXT, **exact),
            Property(name="keys", data_type=DataType.TEXT_ARRAY, **exact),
            Property(name="text", data_type=DataType.TEXT, index_filterable=False, **exact),
            Property(name="bucket", data_type=DataType.INT),
        ],
        "vector_config": Configure.Vectors.self_provided(),  # None is given, and a cluster may allow only one kind.
        "inverted_index_config": Configure.inverted_index(stopwords_preset=StopwordsPreset.NONE),
    }


class WeaviateIndex:
    def __init__(self, settings: WeaviateSettings) -> None:
        self.connection = WeaviateConnection(settings)

    def find(
        self, collection: str, keys: Sequence[Collection[str]], groups: Collection[str], limit: int
    ) -> list[Entry]:
        if not groups or not all(keys):
            return []
        alias = alias_of(collection)
        wanted = [Filter.by_property("keys").contains_any(list(options)) for options in keys]
        where = Filter.all_of([*wanted, Filter.by_property("group").contains_any(list(groups))])

        def fetch(client: WeaviateClient) -> list[Entry]:
            query = client.collections.use(alias).query
            found = query.fetch_objects(filters=where, limit=limit, return_properties=["group", "text"]).objects
            return [Entry(str(one.properties["group"]), str(one.properties["text"])) for one in found]

        return search_alias(self.connection, alias, fetch)

    @contextmanager
    def writing(self, collection: str, *, anew: bool) -> Iterator[Writer]:
        alias = alias_of(collection)
        target = self.connection.call(partial(target_of, alias=alias))
        if target and not anew:
            yield _Writer(self.connection, target)
            return
        with ExitStack() as stack:
            try:
                writer = _Writer(self.connection, stack.enter_context(replacing(self.connection, alias, **_config())))
            except NoRoom:
                if not target:
                    raise
                # Deleting it first would leave readers without names, and so would let them through unmasked.
                writer = _Writer(self.connection, target, overwrite=True)
            yield writer
            if writer.overwrite:
                writer.delete_other_groups()

    def ping(self) -> None:
        """A search, since only that tries the gRPC port too."""
        self.find("ping", [["ping"]], ["ping"], 1)

    def close(self) -> None:
        self.connection.close()


class _Writer:
    def __init__(self, connection: WeaviateConnection, collection: str, *, overwrite: bool = False) -> None:
        self._connection, self._collection = connection, collection
        self.overwrite = overwrite
        self._groups: set[str] = set()

    def replace(self, group: str, texts: Set[str], keys: Keys) -> Change:
        """Adds before it removes, so that a reader finds the old text or the new, and never neither."""
        new, gone = set(texts), []
        self._groups.add(group)
        for text in self._texts(group, range(_BUCKETS)):
            if text not in texts:
                gone.append(_id(group, text))
            elif not self.overwrite:
                new.discard(text)
        # Results come in the order of insertion, which within one batch is any. So short texts get earlier batches.
        for _, of_like_length in groupby(sorted(sorted(new), key=len), key=lambda text: len(text).bit_length()):
            for batch in _batches(of_like_length):
                insert(self._connection, self._collection, [_object(group, text, keys) for text in batch])
        delete(self._connection, self._collection, gone)
        return Change(len(new), len(gone))

    def delete_other_groups(self) -> None:
        others = Filter.by_property("group").contains_none([*self._groups, "none"])
        # One call deletes no more than a search would return.
        while self._connection.call(
            lambda client: client.collections.use(self._collection).data.delete_many(others).successful
        ):
            pass

    def _texts(self, group: str, buckets: range) -> Iterator[str]:
        where = Filter.by_property("group").equal(group)
        if len(buckets) < _BUCKETS:
            where &= Filter.by_property("bucket").contains_any(list(buckets))
        count = self._connection.call(
            lambda client: client.collections.use(self._collection).aggregate.over_all(filters=where).total_count or 0
        )
        if count > _PAGE and len(buckets) > 1:
            step = max(1, len(buckets) * _PAGE // (2 * count))
            for start in range(0, len(buckets), step):
                yield from self._texts(group, buckets[start : start + step])
        elif count:
            page = self._connection.call(
                lambda client: client.collections.use(self._collection).query.fetch_objects(
                    filters=where, limit=2 * _PAGE, return_properties=["text"]
                )
            )
            yield from (str(one.properties["text"]) for one in page.objects)


def _id(group: str, text: str) -> UUID:
    """The same for every writer, so that two of them cannot store an entry twice."""
    return uuid5(NAMESPACE_URL, f"{group}/{text}")


def _object(group: str, text: str, keys: Keys) -> DataObject[Any, None]:
    uuid = _id(group, text)
    return DataObject({"group": group, "keys": list(keys(text)), "text": text, "bucket": uuid.int % _BUCKETS}, uuid)


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        batch.append(text)
        size += len(text)
        if len(batch) == _BATCH or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
