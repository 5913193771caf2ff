"""The tool by which a model says that a message is about a schedule."""

from agent.flows.ask.tool import Effect, Tool
from agent.flows.context import RunContext
from agent.masking.text import fixed


class Schedule(Tool):
    """To set up, confirm, change, list or cancel a recurring report, digest or alert. Gives more tools."""

    name = "schedule"
    hands_over = True

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return ctx.schedules is not None and bool(ctx.resources.databases)

    def use(self, ctx: RunContext) -> Effect:
        return fixed("")
