"""The checks behind alerts and digests. None of them calls a model."""
