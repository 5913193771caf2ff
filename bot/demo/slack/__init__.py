"""A strict fake Slack, on loopback. The demo and the tests both run on it."""
