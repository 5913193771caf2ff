"""Putting a result into words. Every figure in a reply comes from here, never from a model."""
