"""Picks the index that the settings ask for."""

from pathlib import Path

from agent.index.embedded import EmbeddedIndex
from agent.index.protocol import Index
from agent.index.settings import WeaviateSettings


def open_index(home: Path, weaviate: WeaviateSettings) -> Index:
    """Nothing is read or connected until the first lookup."""
    if not weaviate.url:
        return EmbeddedIndex(home / "index")
    from agent.index.weaviate_index import WeaviateIndex  # Weaviate's client takes a second to import.

    return WeaviateIndex(weaviate)
