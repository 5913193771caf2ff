"""What each name in a query means: it is repaired, asked about, or found to be absent."""
