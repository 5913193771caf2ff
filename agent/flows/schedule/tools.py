"""What a model can propose about schedules."""

from datetime import date, time
from decimal import Decimal
from typing import Literal, get_args

from pydantic import BaseModel, Field

from agent.core.recurrence import Frequency, Recurrence
from agent.core.schedules import Direction, Per, Side
from agent.core.table import Format
from agent.flows.context import RunContext
from agent.flows.tools.base import Effect, Tool
from agent.masking.text import fixed

Weekday = Literal["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


class When(BaseModel):
    frequency: Frequency
    interval: int = Field(1, description="2 for every other one")
    weekdays: list[Weekday] = []
    days: list[int] = Field([], description="Of the month. -1 is the last")
    positions: list[int] = Field([], description="Monthly: which of the month's `weekdays`. -1 is the last")
    months: list[int] = Field([], description="Only in these, as for quarterly")
    times: list[str] = Field([], description="As 17:30. By default 09:00. For certain hours, list them all")
    starts: date | None = Field(None, description="The day of a single run, or the first on which it may run")
    until: date | None = Field(None, description="The last day on which it may run")
    count: int = Field(0, ge=0, le=500, description="It ends after this many runs")
    zone: str = Field("", description="IANA name, only if they name a time zone")

    @property
    def recurrence(self) -> Recurrence:
        """Raises ValueError."""
        usual = time() if self.frequency == "hour" else time(9)
        times = sorted({time.fromisoformat(each.strip().zfill(5)) for each in self.times}) or [usual]
        weekdays = sorted({get_args(Weekday).index(day) for day in self.weekdays})
        given = self.model_dump(exclude={"count"})
        return Recurrence.model_validate(given | {"times": times, "weekdays": weekdays})


class Figure(BaseModel):
    label: str
    figure: str = Field(description="A metric's name, or a SELECT of one figure with no condition on dates")
    time: str = Field("", description="For a SELECT: the column that dates its rows")
    format: Format = "plain"
    database: str = ""


class Limit(BaseModel):
    side: Side
    limit: Decimal = Field(description="As the figure is shown: 15 for 15%")


class _Action(Tool):
    def use(self, ctx: RunContext) -> Effect:
        return fixed("Send that again by itself, once you have read the other results.")


class Propose(_Action):
    """Propose one schedule, or a change to one. Code tells the asker what will run and when, and they confirm it."""

    name = "propose"
    changes: int = Field(0, description="The number of the schedule or offer to change. What you leave out stays")
    title: str = Field("", description="What is sent or watched, in a few words, with no timing")
    when: When | None = Field(None, description="The whole timing, also for a change")
    channel: str = Field("", description="Only if they name a place: `me` for a direct message, `here`, or as typed")
    kind: Literal["report", "limit", "new rows", "change", "unusual", "digest"] | None = None
    results: list[str] = Field([], description="For report, limit and new rows, such as r1. By default the latest")
    limit: Limit | None = None
    key: list[str] = Field([], description="For new rows: the result's columns that identify a row")
    figures: list[Figure] = Field([], max_length=8, description="For change, unusual and digest")
    per: Per | None = Field(None, description="Their last complete day, week… is compared with the one before")
    year_ago: bool | None = Field(None, description="Compare with the same one a year ago instead")
    direction: Direction | None = Field(None, description="For change and unusual")
    percent: Decimal | None = Field(None, ge=0, description="For change: the least that counts, 20 for 20%")


class Cancel(_Action):
    """Propose to cancel schedules, or drop an open offer."""

    name = "cancel"
    numbers: list[int] = Field(min_length=1)


class Confirm(_Action):
    """The asker says yes to the open offer, just as it is."""

    name = "confirm"
