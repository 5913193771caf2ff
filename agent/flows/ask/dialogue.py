"""One question's conversation with its model. Messages are only ever added, never changed."""

from collections.abc import Sequence

from agent.config.models import Step
from agent.flows.ask import prompt
from agent.flows.context import RunContext
from agent.flows.retrieving import Context
from agent.flows.tools.base import Tool
from agent.flows.tools.metrics import QueryMetrics
from agent.flows.tools.registry import definitions
from agent.flows.tools.sql import GiveAnswer
from agent.llm.prompt import Masked, Message, ModelReply, Prompt, tool_result, user
from agent.masking.text import fixed, joined, without_thoughts


class CannotCallTools(Exception):
    """The question has fallen to a model for which this flow is not."""


class Dialogue:
    """The whole conversation holds the schema. While the model only has to write, a short one is held beside it."""

    def __init__(
        self, ctx: RunContext, context: Context, offered: Sequence[type[Tool]], opening: Sequence[Message]
    ) -> None:
        self._ctx, self._context = ctx, context
        self._tools = offered
        self._whole = list(opening)
        self._short: list[Message] = []
        self._replies: list[ModelReply] = []
        self._step: Step = "write_sql"

    @property
    def has_begun(self) -> bool:
        return bool(self._replies)

    def add(self, text: Masked) -> None:
        """To the opening."""
        self._whole.append(user(text))

    def ask(self) -> ModelReply:
        databases = self._ctx.resources.databases.values()
        filters = any(database.has_default_filters for database in databases)
        called = {call["name"] for reply in self._replies for call in reply.tool_calls}
        again = [tool for tool in (GiveAnswer, QueryMetrics) if tool is GiveAnswer or tool.name in called]
        offered = definitions(again if self._short else self._tools, len(databases) > 1, filters)

        def for_model(can_call_tools: bool) -> Prompt:
            if not can_call_tools:
                raise CannotCallTools
            return Prompt(self._short or self._whole, offered)

        reply = self._ctx.gate.ask(
            self._step, for_model, escalate=self._step == "repair", tools=bool(self._ctx.budget.calls) or None
        )
        self._replies.append(reply)
        if self._short:
            self._short.append(reply)
        # A provider binds a model's thoughts to the messages before them.
        self._whole.append(without_thoughts(reply) if self._short else reply)
        return reply

    def tell(self, responses: Sequence[Masked], text: Masked | None = None, step: Step = "write_sql") -> None:
        """Answer the last reply: each of its calls with a response, and all of it with `text`.

        The step `write` needs no schema, and the others do.
        """
        last = self._replies[-1]
        calls = [call["id"] for call in (*last.tool_calls, *last.invalid_tool_calls)]
        told = [*responses[:-1], joined("\n", (*responses[-1:], text or fixed("")))]
        messages = [tool_result(each or fixed("Received."), call) for each, call in zip(told, calls, strict=False)]
        messages = messages or [user(told[-1])]
        self._whole += messages
        self._short = [*self._short, *messages] if self._short and step == "write" else []
        self._step = step

    def look(self, responses: Sequence[Masked], results: Masked, with_queries: Masked) -> None:
        """Show results that only need words. `with_queries` is the same for a model that has not seen their SQL."""
        self.tell(responses, results, "write")
        # What another tool gave in the same turn is only in the whole conversation.
        if len(self._replies) == 1 and not any(responses):
            self._short = prompt.second_look(self._ctx, self._context, with_queries)
