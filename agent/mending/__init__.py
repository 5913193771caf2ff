"""Faults in a model's SQL that have only one cure, mended in code."""
