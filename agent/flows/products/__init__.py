"""Searching catalogues of products, and telling what was found."""
