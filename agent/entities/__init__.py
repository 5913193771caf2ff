"""Stored values, found however they are typed."""
