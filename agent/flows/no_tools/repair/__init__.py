"""Repairs of the slips that small models make in SQL."""
