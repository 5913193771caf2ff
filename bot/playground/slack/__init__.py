"""A strict stand-in for Slack, on loopback. The demo and the tests both run on it."""
