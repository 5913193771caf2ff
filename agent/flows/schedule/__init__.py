"""Reports, alerts and digests in people's own words: the model proposes, and code checks."""
