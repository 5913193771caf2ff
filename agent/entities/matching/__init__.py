"""How alike typed text and a stored value are, and when one may stand in for the other. It reads no data."""
