"""Picks the index that the settings ask for."""

from pathlib import Path

from agent.config.search import WeaviateSettings
from agent.search.embedded import EmbeddedIndex
from agent.search.passages import PassageIndex
from agent.search.passages_embedded import EmbeddedPassages
from agent.search.protocol import Index


def open_index(home: Path, weaviate: WeaviateSettings) -> Index:
    """Nothing is read or connected until the first lookup."""
    if not weaviate.url:
        return EmbeddedIndex(home / "index")
    from agent.search.weaviate_index import WeaviateIndex  # Weaviate's client takes a second to import.

    return WeaviateIndex(weaviate)


def open_passages(home: Path, index: Index) -> PassageIndex:
    """Passages are kept where `index` is, and share its connection."""
    if isinstance(index, EmbeddedIndex):
        return EmbeddedPassages(home / "index")
    from agent.search.passages_weaviate import WeaviatePassages
    from agent.search.weaviate_index import WeaviateIndex

    assert isinstance(index, WeaviateIndex)
    return WeaviatePassages(index.connection)
