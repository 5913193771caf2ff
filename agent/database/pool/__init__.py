"""A database's connections: how many are open, whose turn it is, and how long anyone waits for one."""
