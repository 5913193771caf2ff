"""Scoring answers against reference SQL."""
