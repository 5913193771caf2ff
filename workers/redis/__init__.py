"""The connection to Redis, and the form of every record in it."""
