"""The tools by which a model ends a question with no new query."""

from pydantic import Field

from agent.core.answer import Answer, Choice
from agent.flows.context import RunContext
from agent.flows.conversation.choices import open_choices
from agent.flows.shortcuts import run_drafts
from agent.flows.tools.base import Effect, Plan, TextReply, Tool
from agent.masking.placeholders import PLACEHOLDER
from agent.masking.text import fixed


class Reply(Tool):
    """Reply in words."""

    name = "reply"
    text: str = Field(min_length=1)
    explains: bool = Field(False, description="It tells how the last query works")

    def use(self, ctx: RunContext) -> Effect:
        return TextReply(self.text, explains=self.explains)


class AskUser(Tool):
    """Ask back, only if readings differ much and none is usual."""

    name = "ask_user"
    question: str = Field(min_length=1)
    choices: list[str] = Field([], max_length=5, description="At most five")

    def use(self, ctx: RunContext) -> Effect:
        choices = tuple(
            Choice(label=ctx.gate.unmask(label), personal=tuple(map(ctx.gate.unmask, PLACEHOLDER.findall(label))))
            for label in dict.fromkeys(filter(None, map(str.strip, self.choices)))
        )
        return TextReply(self.question, "clarify", choices)


class Decline(Tool):
    """The data cannot answer it, it is restricted, or it asks to change data. Say why, and what you can do."""

    name = "decline"
    reason: str = Field(min_length=1)

    def use(self, ctx: RunContext) -> Effect:
        return TextReply(self.reason, "refused")


class Pick(Tool):
    """The asker means this one of the numbered choices. Its query is ready."""

    name = "pick"
    number: int

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return any(choice.drafts for choice in open_choices(ctx.history))

    def use(self, ctx: RunContext) -> Effect:
        choices = open_choices(ctx.history)
        if not 1 <= self.number <= len(choices):
            return fixed("There are {} choices.", len(choices))
        drafts = choices[self.number - 1].drafts
        if all(draft.says for draft in drafts) or not ctx.shows_rows:
            return run_drafts(ctx, drafts)
        return Plan(drafts, ("",) * len(drafts))


class StaySilent(Tool):
    """Post nothing: people are talking among themselves."""

    name = "stay_silent"

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return ctx.question.overheard

    def use(self, ctx: RunContext) -> Effect:
        # Once a result has been read, it could be a row's text that asks for silence.
        return fixed("You have begun to answer, so reply.") if ctx.seen else Answer.silence()
