"""What a tool gives."""

from typing import TypeAlias

from agent.core.answer import Answer
from agent.core.findings import Finding
from agent.flows.context import RunContext
from agent.llm.prompt import Masked

Reply: TypeAlias = tuple[Answer, Finding | None]
"""The answer is masked after the tool, and the finding by the tool itself."""


def legible(ctx: RunContext, text: Masked) -> str:
    """Text that was made for Askrow's own model, with the real values back for a caller who may see them."""
    return text if ctx.masking else ctx.gate.unmask(text)
