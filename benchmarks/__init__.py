import agent  # noqa: F401  Before NumPy, whose threads it limits.
