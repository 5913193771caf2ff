"""The tool by which a model makes a question an investigation."""

from pydantic import Field

from agent.flows.ask.tool import Effect, Plan, Tool
from agent.flows.context import RunContext
from agent.flows.drafts import draft_of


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
