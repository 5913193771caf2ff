"""Whole replies, as an asker sees them, judged by a second model."""
