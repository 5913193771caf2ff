"""Passages in Weaviate, found by its hybrid search."""

import json
from collections.abc import Collection, Iterable
from functools import partial
from typing import Any
from uuid import UUID

import numpy as np
from weaviate import WeaviateClient
from weaviate.classes.config import Configure, DataType, Property, StopwordsPreset, Tokenization
from weaviate.classes.data import DataObject
from weaviate.classes.query import Filter, HybridFusion, MetadataQuery

from agent.core.progress import Progress, quietly
from agent.search.passages import (
    MAX_KEYWORDS,
    MEANING_WEIGHT,
    Embed,
    Hit,
    Passage,
    by_digest,
    keywords,
    storage_name,
    with_vectors,
)
from agent.search.protocol import Change
from agent.search.vectors import Vectors
from agent.search.weaviate_collections import alias_of, delete, insert, replacing, search_alias, target_of
from agent.search.weaviate_connection import WeaviateConnection

_FORMAT = 1
_PAGE = 5_000


def _config(embedding_name: str) -> dict[str, Any]:
    unsearched: dict[str, Any] = {"data_type": DataType.TEXT, "index_searchable": False}
    return {
        "description": _description(embedding_name),
        "properties": [
            Property(name="key", tokenization=Tokenization.FIELD, **unsearched),
            Property(name="text", index_filterable=False, **unsearched),
            Property(name="fields", index_filterable=False, **unsearched),
            Property(name="keywords", data_type=DataType.TEXT, index_filterable=False),
        ],
        "vector_config": Configure.Vectors.self_provided(),
        "inverted_index_config": Configure.inverted_index(stopwords_preset=StopwordsPreset.NONE),
    }


def _description(embedding_name: str) -> str:
    return f"Askrow's passages. Embeddings: {embedding_name}"


def _alias(collection: str) -> str:
    return alias_of(f"{storage_name(collection)}_v{_FORMAT}")


class WeaviatePassages:
    """An object's id is the digest of its passage, so two writers cannot store one twice."""

    def __init__(self, connection: WeaviateConnection) -> None:
        self._connection = connection

    def sync(
        self,
        collection: str,
        passages: Iterable[Passage],
        embed: Embed | None,
        embedding_name: str,
        progress: Progress = quietly,
        *,
        anew: bool = False,
    ) -> Change:
        wanted = by_digest(passages)
        target = None if anew else self._connection.call(partial(_target, collection, embedding_name))
        if target:
            return self._write(target, wanted, embed, progress)
        with replacing(self._connection, _alias(collection), **_config(embedding_name)) as name:
            return self._write(name, wanted, embed, progress)

    def built(self, collection: str, embedding_name: str | None = None) -> bool:
        return self._connection.read(partial(_target, collection, embedding_name)) is not None

    def search(
        self, collection: str, text: str, vector: Vectors | None, limit: int, among: Collection[str] | None = None
    ) -> list[Hit]:
        words = " ".join(list(dict.fromkeys(keywords(text)))[:MAX_KEYWORDS])
        if (among is not None and not among) or (vector is None and not words):
            return []
        alias = _alias(collection)

        def fetch(client: WeaviateClient) -> list[Hit]:
            found = client.collections.use(alias).query.hybrid(
                words,
                vector=None if vector is None else vector.ravel().tolist(),
                alpha=0 if vector is None else MEANING_WEIGHT if words else 1,
                query_properties=["keywords"],
                fusion_type=HybridFusion.RELATIVE_SCORE,
                filters=None if among is None else Filter.by_property("key").contains_any(list(among)),
                limit=limit,
                include_vector=vector is not None,
                return_properties=["key", "text", "fields"],
                return_metadata=MetadataQuery(score=True),
            )
            return [_hit(one, vector) for one in found.objects]

        return search_alias(self._connection, alias, fetch)

    def close(self) -> None:
        self._connection.close()

    def _write(self, target: str, wanted: dict[str, Passage], embed: Embed | None, progress: Progress) -> Change:
        """Adds before it removes, so that a reader finds the old passage or the new, and never neither."""
        stored: list[UUID] = []
        while page := self._connection.call(partial(_ids, target, stored[-1] if stored else None)):
            stored += page
        digests = {one.hex for one in stored}
        new = {digest: passage for digest, passage in wanted.items() if digest not in digests}
        for batch in with_vectors(new, embed, progress):
            insert(self._connection, target, [_object(*each) for each in batch])
        gone = [one for one in stored if one.hex not in wanted]
        delete(self._connection, target, gone)
        return Change(len(new), len(gone))


def _target(collection: str, embedding_name: str | None, client: WeaviateClient) -> str | None:
    target = target_of(client, _alias(collection))
    if target is None or embedding_name is None:
        return target
    return target if client.collections.use(target).config.get().description == _description(embedding_name) else None


def _ids(target: str, after: UUID | None, client: WeaviateClient) -> list[UUID]:
    page = client.collections.use(target).query.fetch_objects(limit=_PAGE, after=after, return_properties=[])
    return [one.uuid for one in page.objects]


def _object(digest: str, passage: Passage, vector: Vectors | None) -> DataObject[Any, None]:
    properties = {
        "key": passage.id,
        "text": passage.text,
        "fields": json.dumps(passage.fields),
        "keywords": " ".join(keywords(passage.text)),
    }
    return DataObject(properties, UUID(digest), None if vector is None else {"default": vector.tolist()})


def _hit(found: Any, vector: Vectors | None) -> Hit:
    stored = found.properties
    own = found.vector.get("default")
    similarity = float(np.dot(own, vector.ravel())) if own and vector is not None else 0
    return Hit(Passage(stored["key"], stored["text"], json.loads(stored["fields"])), found.metadata.score, similarity)
