"""Askrow beside the database itself, on reference queries."""
