"""Asking a model for SQL: prompts, tools and the reading of replies."""
