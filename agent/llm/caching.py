"""Marks for providers that cache only what is marked. Writing costs extra, so only what is likely to recur is."""

import threading
from collections.abc import Sequence
from typing import Any

from cachetools import TTLCache
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from agent.llm.prompt import SHARED_LINES

MARK = {"type": "ephemeral"}
_LIFE_SECONDS = 300


class CacheMarks:
    def __init__(self) -> None:
        self._seen: TTLCache[int, bool] = TTLCache(1000, _LIFE_SECONDS)
        self._lock = threading.Lock()

    def put_in(self, messages: Sequence[BaseMessage], as_blocks: bool) -> list[BaseMessage]:
        """After what all questions share, and after the whole system prompt once that has come twice.

        The text is always cut at the same place, since a model's thoughts are bound to what went before them.
        """
        first, *rest = messages
        if not isinstance(first, SystemMessage):
            return list(messages)
        with self._lock:
            recurs = hash(first.text) in self._seen
            self._seen[hash(first.text)] = True
        lines = first.text.split("\n")
        cut = first.additional_kwargs.get(SHARED_LINES, len(lines))
        content: list[str | dict[str, Any]] = []
        for text, is_marked in (("\n".join(lines[:cut]), True), ("\n".join(lines[cut:]), recurs)):
            block = {"type": "text", "text": text}
            if text.strip() and is_marked:
                content += (
                    [block, {"cachePoint": {"type": "default"}}] if as_blocks else [block | {"cache_control": MARK}]
                )
            elif text.strip():
                content.append(block)
        return [SystemMessage(content), *rest]


def goes_on(messages: Sequence[BaseMessage]) -> bool:
    """Whether the conversation is worth caching too. Most end by their second call, and an investigation does not."""
    return sum(isinstance(message, AIMessage) and bool(message.tool_calls) for message in messages) >= 2
