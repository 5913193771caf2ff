"""The one way to a model, and what may pass along it."""
