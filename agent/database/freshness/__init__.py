"""Whether the data behind an answer is up to date, and has passed its tests."""
