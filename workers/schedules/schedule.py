"""A report, an alert or a digest, and the words for it."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Literal

from agent.answers.limits import is_past
from agent.core.answer import Answer, Draft, Proposal
from agent.core.question import Asker
from agent.core.recurrence import Recurrence
from agent.core.schedules import Threshold, Watch
from agent.core.values import Value
from agent.text.lists import listed
from workers.chat import Button, Place
from workers.schedules.timing import Timing

_RUNS_COMPARED = 60


class Schedule(Value):
    version: Literal[1, 2] = 1
    """1 only if a worker of the first release would run it rightly."""
    id: str
    owner: Asker
    """As they were when they made it. Each run looks them up again for their rights."""
    place: Place
    question: str
    drafts: tuple[Draft, ...]
    timing: Timing | Recurrence
    threshold: Threshold | None = None
    """Set for an alert on a limit."""
    private: bool = False
    """The answer that it was made from went to its owner alone, and so does every run."""
    watch: Watch | None = None
    channel: str = ""
    """The name of `place`, if it was chosen from somewhere else. Each run checks that its owner is still in it."""

    @property
    def recurrence(self) -> Recurrence:
        return self.timing.recurrence if isinstance(self.timing, Timing) else self.timing

    @property
    def is_alert(self) -> bool:
        return bool(self.threshold or (self.watch and self.watch.kind != "digest"))

    @property
    def when(self) -> str:
        rule = self.recurrence
        words = rule.as_of(datetime.now(UTC), self.owner.zone)
        return words if words == "every hour" else f"{words} ({rule.zone or self.owner.timezone})"

    def cancel_button(self, label: str) -> Button:
        """A worker of the first release would say that it had cancelled what it cannot see."""
        return Button(label=label, action="unschedule" if self.version == 1 else "unschedule_2", value=self.id)

    def where(self, here: Place | None) -> str:
        """`here` is where the words are read, or None if they leave the thread for a direct message."""
        if here and self.place.channel == here.channel and not self.private:
            return "here"
        if self.private or self.place.direct:
            return "in a direct message"
        return f"in {self.channel or 'the channel where you asked for it'}"

    @property
    def condition(self) -> str:
        """Follows "say when". Empty if every run is sent."""
        watch = self.watch
        if watch is None or watch.kind == "digest":
            return f"it is {self.threshold}" if self.threshold else ""
        if watch.kind == "new rows":
            return "it has new rows"
        subject = f"{' or '.join(each.label for each in watch.figures)} for the last complete {watch.per}"
        if watch.kind == "unusual":
            unusual = {"falls": "unusually low", "rises": "unusually high", "changes": "unusual"}[watch.direction]
            return f"{subject} is {unusual} for its trend and season"
        size = f" by {watch.percent:f}% or more" if watch.percent else ""
        return f"{subject} {watch.direction}{size} against {_before(watch)}"

    @property
    def contents(self) -> str:
        """Of a digest."""
        watch = self.watch
        if watch is None or watch.kind != "digest":
            return ""
        labels = [each.label for each in watch.figures]
        return f"{listed(labels, limit=len(labels))} for the last complete {watch.per}, against {_before(watch)}"

    def description(self, here: Place | None) -> str:
        what = f"alert when {self.condition}, checked " if self.condition else f"{self.contents}, " * bool(self.watch)
        return f"{what}{self.when}, {self.where(here)}"

    @property
    def proposal(self) -> Proposal:
        what = {"drafts": self.drafts, "threshold": self.threshold, "watch": self.watch}
        return Proposal.model_validate({"title": self.question, "recurrence": self.recurrence, **what})

    def runs(self, after: datetime) -> Iterator[datetime]:
        return self.recurrence.runs(after, self.owner.zone)

    def local(self, moment: datetime) -> str:
        local = moment.astimezone(self.owner.zone)
        return (
            f"{local:%a} {local.day} {local:%b}{f' {local.year}' * (local.year != datetime.now().year)} {local:%H:%M}"
        )

    def is_past_limit(self, answer: Answer) -> bool:
        return bool(self.threshold and is_past(self.threshold, [part.table for part in answer.parts if part.table]))

    def looks_at_the_same(self, other: "Schedule") -> bool:
        def looked_at(one: Schedule) -> tuple[object, ...]:
            queries = [(each.database, each.sql.split(), each.blanks) for each in one.drafts]
            watch = one.watch and one.watch.model_dump(exclude={"figures": {"__all__": {"label"}}})
            return queries, one.threshold, watch

        return looked_at(self) == looked_at(other)

    def does_the_same(self, other: "Schedule", now: datetime) -> bool:
        """Whatever it is called, and however its timing was worded."""

        def sendings(one: Schedule) -> tuple[object, ...]:
            where = "owner" if one.private or one.place.direct else one.place.channel
            return where, list(islice(one.runs(now), _RUNS_COMPARED))

        return self.looks_at_the_same(other) and sendings(self) == sendings(other)


def _before(watch: Watch) -> str:
    return f"the same {watch.per} a year ago" if watch.year_ago else f"the {watch.per} before"
