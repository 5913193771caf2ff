"""What an operator is told about a rule that no longer fits its database."""

from typing import Literal, TypeAlias

from agent.core.values import Value

Cause: TypeAlias = Literal["no_match", "renamed", "invalid_filter", "open_under_view"]


class RuleProblem(Value):
    database: str
    setting: str
    rule: str
    cause: Cause
    closed: tuple[str, ...]
    """The tables and columns that are closed, or masked, until it is cured."""
    reason: str
    """The cause and the cure, in words."""
