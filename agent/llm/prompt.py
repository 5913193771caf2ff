"""What a model is asked. A prompt takes only text that has passed the privacy gate, and mypy holds it to that."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NewType, TypeAlias

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import BaseModel

Masked = NewType("Masked", str)
"""Text that a model may be shown. Only `agent.masking` makes it, and any string operation gives a plain `str` again."""
MaskedMessage = NewType("MaskedMessage", BaseMessage)
ModelReply = NewType("ModelReply", AIMessage)
"""What a model wrote, having seen nothing but masked text."""
Message: TypeAlias = MaskedMessage | ModelReply


SHARED_LINES = "shared_lines"
_THOUGHTS = re.compile(r"^(?:\s*<think>.*?(?:</think>|\Z))+", re.DOTALL | re.MULTILINE)


def spoken(reply: AIMessage) -> str:
    """Its text without the thoughts that some models write first, finished or not. A tag within a line is only text."""
    return _THOUGHTS.sub("", reply.text).strip()


def system(text: Masked, varying: Masked | None = None) -> MaskedMessage:
    """`varying` follows `text`, and is what may differ from one question to the next."""
    if not varying:
        return MaskedMessage(SystemMessage(text))
    return MaskedMessage(SystemMessage(f"{text}\n{varying}", additional_kwargs={SHARED_LINES: text.count("\n") + 1}))


def user(text: Masked) -> MaskedMessage:
    return MaskedMessage(HumanMessage(text))


def assistant(text: Masked) -> MaskedMessage:
    return MaskedMessage(AIMessage(text))


def tool_result(text: Masked, call_id: str | None) -> MaskedMessage:
    return MaskedMessage(ToolMessage(text, tool_call_id=call_id))


@dataclass(frozen=True)
class Prompt:
    messages: Sequence[Message]
    tools: Sequence[type[BaseModel] | dict[str, Any]] = ()
    stop: Sequence[str] = ()
    max_tokens: int | None = None
    """Lowers the model's own `max_tokens` for this call."""
    schema: dict[str, Any] | None = None
    """The JSON Schema that the reply is held to, where the server can do that. Its texts must be masked too."""

    def tool_definitions(self) -> list[dict[str, Any]]:
        """The tools as JSON, in OpenAI's form, which every LangChain provider accepts."""
        return [convert_to_openai_tool(tool) if isinstance(tool, dict) else _definition(tool) for tool in self.tools]


@cache
def _definition(tool: type[BaseModel]) -> dict[str, Any]:
    return convert_to_openai_tool(tool)
