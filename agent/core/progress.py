"""How slow work tells a person how far it is."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with what is being done, the steps done, and the steps in all (0 if unknown)."""


def quietly(task: str, done: int, total: int) -> None:
    """The `Progress` of work that nobody watches."""
