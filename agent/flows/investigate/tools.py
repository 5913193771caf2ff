"""The tools of an investigation."""

from collections.abc import Iterable

from pydantic import BaseModel, Field

from agent.core.answer import ChartKind
from agent.core.table import Format
from agent.flows.context import RunContext
from agent.flows.tools.base import Effect, Plan, TextReply, Tool
from agent.flows.tools.documents import SearchDocuments
from agent.flows.tools.handovers import Investigate, Schedule
from agent.flows.tools.products import SearchCatalogue
from agent.flows.tools.registry import TOOLS as _ASKING
from agent.flows.tools.replies import Pick, Reply, StaySilent
from agent.flows.tools.sql import GiveAnswer, Preview, Query
from agent.llm.prompt import Masked

MAX_POINTS = 4
MAX_NEXT_QUESTIONS = 3


class RunQuery(Tool):
    """Run a query and read its rows. Call it several times at once."""

    name = "query"
    about: str = Field(description="A few words for the asker on what it looks at")
    sql: str
    formats: dict[str, Format] = Field({}, description="By column. fraction: 0.15 is 15%")
    include: list[str] = []
    database: str = ""

    @classmethod
    def briefing(cls, ctx: RunContext) -> Iterable[Masked]:
        return GiveAnswer.briefing(ctx)

    def use(self, ctx: RunContext) -> Effect:
        return Plan((Query(**self.model_dump(exclude={"about"})).draft(ctx),))


class Point(BaseModel):
    text: str
    result: str = Field(description="The result that shows it, such as r2")


class Check(BaseModel):
    sql: str = Field(description="Gives one row, whose last column `holds` is true only if your finding is right")
    says: str = Field(description="A short sentence on what it shows if it holds, with references to its cells")
    formats: dict[str, Format] = {}
    include: list[str] = []
    database: str = ""


class Report(Tool):
    """End the investigation."""

    name = "report"
    finding: str = Field(min_length=1, description="The answer, in a sentence or two")
    points: list[Point] = Field([], description=f"Up to {MAX_POINTS}, a sentence each, that add to the finding")
    uncertain: str = Field("", description="What the data cannot tell, or what is left unexplained")
    check: Check | None = Field(None, description="Always give one")
    chart: str = Field(
        "", description="The result that shows the finding best, and if it has several figures the one to draw: r2.rate"
    )
    chart_title: str = Field("", description="What it shows, in the asker's words, with no codes or figures")
    chart_kind: ChartKind | None = None
    next_questions: list[str] = Field(
        [], description=f"Up to {MAX_NEXT_QUESTIONS} that the data can answer, as the asker would type them, short"
    )

    def use(self, ctx: RunContext) -> Effect:
        return TextReply(self.finding)


TOOLS: dict[str, type[Tool]] = _ASKING | {tool.name: tool for tool in (RunQuery, Report)}
"""A model that calls a tool which it had before the investigation began is understood too."""
_NOT_OFFERED = (GiveAnswer, Investigate, Schedule, Preview, Reply, Pick, StaySilent, SearchDocuments, SearchCatalogue)


def offered(ctx: RunContext) -> list[type[Tool]]:
    return [tool for tool in TOOLS.values() if tool not in _NOT_OFFERED and tool.offered(ctx)]
