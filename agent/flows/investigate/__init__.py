"""Questions that take several rounds of queries: why, how are we doing, what stands out."""
