"""The worker's process: its pool, the run of one job, and the periodic tasks beside it."""
