"""Waiting for something to become true."""

import time


def eventually(condition, seconds=60):
    """What the condition gives, once that is truthy."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.03)
    return result
