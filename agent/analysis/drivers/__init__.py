"""Which slices of the data drove a change."""
