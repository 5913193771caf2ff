"""Answers from documents: reading them, searching them, and checking what a model writes from them."""
