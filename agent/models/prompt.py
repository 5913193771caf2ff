"""What a model is asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage
from pydantic import BaseModel


@dataclass(frozen=True)
class Prompt:
    messages: Sequence[BaseMessage]
    tools: Sequence[type[BaseModel] | dict[str, Any]] = ()
    stop: Sequence[str] = ()
    max_tokens: int | None = None
    """Lowers the model's own `max_tokens` for this call."""
