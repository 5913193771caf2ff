"""Putting masked text together with Askrow's own words, so that the whole is masked too."""

from collections.abc import Iterable
from datetime import date

from langchain_core.messages import AIMessage

from agent.llm.prompt import Masked, ModelReply, spoken


def fixed(words: str, *values: Masked | int | date) -> Masked:
    """`words` with a value for each `{}`. They must be a constant of the source code, which a test checks."""
    return Masked(words.format(*values) if values else words)


def joined(separator: str, texts: Iterable[Masked]) -> Masked:
    """Empty texts are left out. `separator` must be a constant too."""
    return Masked(separator.join(filter(None, texts)))


def clipped(text: Masked, length: int) -> Masked:
    """On one line, and no longer than `length`."""
    return Masked(" ".join(text.split())[:length])


def quoted(text: Masked) -> Masked:
    """For use between tags, which it then cannot close."""
    return Masked(text.replace("</", "< /"))


def text_of(reply: ModelReply) -> Masked:
    return Masked(spoken(reply))


def without_thoughts(reply: ModelReply) -> ModelReply:
    """For another model or another conversation, neither of which can verify a provider's signed reasoning."""
    return ModelReply(
        AIMessage(text_of(reply), tool_calls=reply.tool_calls, invalid_tool_calls=reply.invalid_tool_calls)
    )
