"""Reports and alerts: stored queries that run again by the clock, with no model."""
