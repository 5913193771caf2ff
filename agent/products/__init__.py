"""Products searched by meaning, under exact filters."""
