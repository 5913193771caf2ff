"""Periods, as people name them and as dates."""
