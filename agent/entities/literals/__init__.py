"""Where a query compares a column with text, and how that text is replaced."""
