"""The tool by which a model asks for a forecast, or for the unusual periods of a figure."""

from datetime import datetime

from pydantic import Field

from agent.core.answer import Measure, Outlook
from agent.core.errors import BadQuery
from agent.core.table import Format
from agent.flows.context import RunContext
from agent.flows.tools.base import Effect, Plan, Tool
from agent.flows.tools.sql import Query
from agent.metrics.drafting import history_of
from agent.metrics.grains import Grain


class Forecast(Tool):
    """Forecast a figure, or find its unusual periods. Never extrapolate in SQL."""

    name = "forecast"
    sql: str = Field(
        description="Of all history, giving (first day of period, figure). Or a metric's name, with `grain`"
    )
    grain: Grain = Field("month", description="day only for the coming weeks, or for unusual days")
    measure: Measure = Field(description="flow: adds up over time. balance: a level, as ARR. rate: neither")
    period: str = Field("", description='To forecast or search: "this year", "next 6 months"')
    unusual: bool = False
    formats: dict[str, Format] = {}
    include: list[str] = Field([], description="Rows left out by default that are asked for")
    database: str = ""

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return bool(ctx.resources.databases)

    def use(self, ctx: RunContext) -> Effect:
        period = ctx.calendar.read_span(self.period.replace("_", " "))
        if self.period.strip() and (period is None or isinstance(period.dates.end, datetime)):
            raise BadQuery('Give `period` as in "this quarter", "March 2027" or 2027-01-01..2027-07-01.')
        outlook = Outlook(measure=self.measure, unusual=self.unusual, period=period.words if period else "")
        draft = Query(sql=self.sql, formats=self.formats, include=self.include, database=self.database).draft(ctx)
        if len(self.sql.split()) == 1:
            metrics = ctx.resources.metrics
            wanted = history_of(metrics.named(self.sql, ctx.rights).sliceable(ctx.rights), self.grain, ctx.calendar)
            history = metrics.draft([self.sql], wanted, ctx.rights, ctx.calendar)
            draft = history.model_copy(update={"include": draft.include})
        return Plan((draft.model_copy(update={"outlook": outlook}),), ("",))
