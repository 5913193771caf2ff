"""What a model is asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel


@dataclass(frozen=True)
class Prompt:
    messages: Sequence[BaseMessage]
    tools: Sequence[type[BaseModel] | dict[str, Any]] = ()
    stop: Sequence[str] = ()
    max_tokens: int | None = None
    """Lowers the model's own `max_tokens` for this call."""

    def tool_definitions(self) -> list[dict[str, Any]]:
        """The tools as JSON, in OpenAI's form, which every LangChain provider accepts."""
        return [convert_to_openai_tool(tool) if isinstance(tool, dict) else _definition(tool) for tool in self.tools]


@cache
def _definition(tool: type[BaseModel]) -> dict[str, Any]:
    return convert_to_openai_tool(tool)
