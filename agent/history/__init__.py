"""What can be learned from past queries, none of which is ever run."""
