"""The search index: embedded and Weaviate behind one protocol."""
