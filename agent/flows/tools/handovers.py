"""The tools by which a model passes a question on to the flow of investigations, or to that of schedules."""

from pydantic import Field

from agent.flows.context import RunContext
from agent.flows.drafts import draft_of
from agent.flows.tools.base import Effect, Plan, Tool
from agent.masking.text import fixed


class Investigate(Tool):
    """For why, how are we doing, what stands out, all about one thing, or figures that disagree. Gives more tools."""

    name = "investigate"
    hands_over = True
    plan: str = Field(description="A sentence for the asker on what you will look at")
    queries: list[str] = Field([], max_length=6, description="SQL for a first look")

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return bool(ctx.resources.databases) and ctx.shows_rows

    def use(self, ctx: RunContext) -> Effect:
        return Plan(tuple(draft_of(ctx, sql) for sql in self.queries))


class Schedule(Tool):
    """To set up, confirm, change, list or cancel a recurring report, digest or alert. Gives more tools."""

    name = "schedule"
    hands_over = True

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return ctx.schedules is not None and bool(ctx.resources.databases)

    def use(self, ctx: RunContext) -> Effect:
        return fixed("")
