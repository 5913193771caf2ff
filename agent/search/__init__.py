"""The index of names and passages, embedded or in Weaviate."""
