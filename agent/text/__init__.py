"""Words, numbers and files as people write them. Knows no database."""
