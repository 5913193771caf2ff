"""Which columns and which values are personal data."""
