"""Picks the index that the settings ask for."""

from pathlib import Path

from agent.config.search import WeaviateSettings
from agent.search.embedded import EmbeddedIndex
from agent.search.protocol import Index


def open_index(home: Path, weaviate: WeaviateSettings) -> Index:
    """Nothing is read or connected until the first lookup."""
    if not weaviate.url:
        return EmbeddedIndex(home / "index")
    from agent.search.weaviate_index import WeaviateIndex  # Weaviate's client takes a second to import.

    return WeaviateIndex(weaviate)
