"""Answering from documents, with a model that writes and code that checks."""
