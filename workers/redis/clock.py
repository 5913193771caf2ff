"""Deadlines go by Redis's clock, so the machines' own clocks need not agree."""

NOW = """
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
"""
"""Starts a Lua script."""
