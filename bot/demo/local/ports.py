"""Ports on the loopback interface."""

import socket

LOOPBACK = "127.0.0.1"


def free_port(preferred: int = 0) -> int:
    """A port that nothing listens on now."""
    try:
        with socket.create_server((LOOPBACK, preferred)) as probe:
            port: int = probe.getsockname()[1]
            return port
    except (OSError, OverflowError):
        if not preferred:
            raise
        return free_port()
