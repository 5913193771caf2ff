"""A figure over time: what comes next, and which points are unusual."""
