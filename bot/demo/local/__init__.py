"""Private servers on this machine: Redis and a small model."""
