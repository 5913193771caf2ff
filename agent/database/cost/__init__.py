"""What queries scan: the limit on each, the daily budget, and the count of who used it."""
