"""What everything kept in Redis has in common."""

from typing import Literal

from agent.core.values import Value

NOW = """
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
"""
"""Starts a Lua script. Deadlines go by Redis's clock, so the machines' own clocks need not agree."""


class Stored(Value):
    """A record that outlives the process that wrote it."""

    version: Literal[1] = 1
    """A record of a later version fails to load, and is left as it is."""
