"""Themes in free text: a model labels the texts, and code counts them."""
