"""What the agent gives back. Platforms and the terminal only render it."""

from datetime import date
from typing import Any, ClassVar, Literal, TypeAlias

from pydantic import computed_field, field_serializer, model_validator

from agent.core.files import digest
from agent.core.lesson import Lesson
from agent.core.recurrence import Recurrence
from agent.core.schedules import Reading, Threshold, Watch
from agent.core.table import Format, ResultTable, StoredCell
from agent.core.values import Value

Status: TypeAlias = Literal["answered", "clarify", "refused", "failed"]
ChartKind: TypeAlias = Literal[
    "bar", "line", "area", "pie", "scatter", "stacked", "waterfall", "funnel", "heatmap", "two_axes", "range"
]
_NEAREST = {
    "stacked": "bar",
    "waterfall": "bar",
    "funnel": "bar",
    "heatmap": "bar",
    "two_axes": "line",
    "range": "line",
}
"""The kinds that the first release rejects, each with the one that it draws instead."""

Role: TypeAlias = Literal["", "point", "reason", "check", "caveat"]


class _NamesChartKind(Value):
    """Stores a kind that the first release would reject in `chart_variant`, a field that it ignores."""

    _field: ClassVar[str]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def chart_variant(self) -> str:
        return kind if (kind := getattr(self, self._field)) in _NEAREST else ""

    @model_validator(mode="before")
    @classmethod
    def _with_variant(cls, stored: Any) -> Any:
        if not isinstance(stored, dict) or (variant := stored.get("chart_variant")) not in ("", *_NEAREST):
            return stored
        fields = {name: value for name, value in stored.items() if name != "chart_variant"}
        return fields | {cls._field: variant} if variant else fields


class Chart(_NamesChartKind):
    """A description of a chart. `x`, `y`, `series` and `bounds` name columns of the part's table."""

    _field = "kind"

    kind: ChartKind
    x: str
    y: tuple[str, ...]
    series: str = ""
    """Of a heatmap, what runs down its side."""
    title: str = ""
    bounds: tuple[str, ...] = ()
    """The low and the high end of a range."""

    @field_serializer("kind")
    def _stored_kind(self, kind: ChartKind) -> str:
        return _NEAREST.get(kind, kind)


class NameMatch(Value):
    """A stored value that some typed text may mean."""

    mention: str
    value: str
    table: str
    columns: tuple[str, ...]
    score: float
    sure: bool
    """It would be used without asking."""
    database: str = ""


class MetricUse(Value):
    """How a query stands to the defined metrics."""

    names: tuple[str, ...] = ()
    """Those that it computes."""
    by_model: bool = False
    """A model wrote it instead of using one."""
    slicing: dict[str, Any] = {}
    """What was asked of them, in the terms of the model's tool."""
    literals: tuple[str, ...] = ()
    """The texts in their definitions, which no name repair may touch."""
    notes: tuple[str, ...] = ()


Measure: TypeAlias = Literal["flow", "balance", "rate"]
"""A flow adds up over time, a balance is a level at a period's end, and a rate is neither."""


class Outlook(Value):
    """What code is to work out from a query that gives one figure by period."""

    measure: Measure = "flow"
    unusual: bool = False
    """Its unusual periods, and not its forecast."""
    period: str = ""
    """In words: the one to forecast to the end of, or to search."""


class Draft(_NamesChartKind):
    """A query and the way to tell its result: all that is needed to run it again with no model."""

    _field = "chart"

    sql: str
    database: str = ""
    """Empty means the database that holds the query's tables."""
    says: str = ""
    """A sentence that refers to cells and holds for any result. Empty means a plain label."""
    measures: str = ""
    """A model's line on what the query counts and leaves out."""
    formats: dict[str, Format] = {}
    chart: ChartKind | None = None
    outlook: Outlook | None = None
    """With one, `sql` gives the history, and the result is worked out from that each time it runs."""
    parameters: dict[str, StoredCell] = {}
    """Values bound to the `:name` placeholders of `sql`."""
    blanks: dict[str, str] = {}
    """The words behind `parameters`, by blank or period: `says` may use them, and "last week" moves by them."""
    periods: Literal["", "named", "frozen"] = ""
    """`named`: each date that moves is a parameter. `frozen`: some date could not be accounted for, so none moves."""
    shown: str = ""
    """`sql` with its dates written in, where it has any as parameters."""
    repairs: tuple[NameMatch, ...] = ()
    """The names that were repaired on their way into `parameters`."""
    today: date | None = None
    """The day for which its periods were worked out."""
    verified: str = ""
    """Name of the saved query that this is, if it is one."""
    approved: bool = False
    """A saved query that a model chose: its SQL and its sentence are an analyst's."""
    exact: tuple[str, ...] = ()
    """Compared values whose spelling is meant as it stands."""
    metrics: MetricUse | None = None
    """Set where code wrote the query from definitions, and where a model wrote it although metrics are defined."""
    everyone: bool = False
    """All who bear a compared name are meant."""
    include: tuple[str, ...] = ()
    """The default filters to lift, by name."""
    unfiltered: tuple[str, str] | None = None
    """Where `sql` has default filters written into it: its digest, and the query without them."""
    themes: bool = False
    """The result was the themes that a model found in these rows. Running it again gives the rows themselves."""

    @field_serializer("chart")
    def _stored_chart(self, kind: ChartKind | None) -> ChartKind | None:
        return None if kind in _NEAREST else kind

    @property
    def is_of_metrics(self) -> bool:
        return bool(self.metrics and self.metrics.names)

    @property
    def readable_sql(self) -> str:
        """For people to read and to paste."""
        return self.shown or self.sql

    def without_filters(self) -> "Draft":
        """As it was before default filters were written in. One whose SQL has been replaced since stays as it is."""
        if not self.unfiltered or self.unfiltered[0] != digest(self.sql):
            return self
        return self.model_copy(update={"sql": self.unfiltered[1], "shown": "", "unfiltered": None})


class Source(Value):
    """A passage that an answer rests on."""

    source: str
    """File or URL."""
    location: str = ""
    """Heading or page."""


class Picture(Value):
    url: str
    title: str


class Part(Value):
    """The answer to one of the things that a message asked."""

    text: str
    """The leading sentence. Plain text, like every string here."""
    from_model: bool = False
    """A model wrote all of `text`, so a model may be shown it again. Other text can hold stored values."""
    written: str = ""
    """`text` as a model may be shown it: with the answer's placeholders, and with references in the place of cells."""
    notes: tuple[str, ...] = ()
    """What the reader must know to trust it: a cut result, a tie, a name that was left out."""
    table: ResultTable | None = None
    told: bool = False
    """`text` holds the whole of `table`, so showing the table would only repeat it."""
    chart: Chart | None = None
    query: Draft | None = None
    """The query as it ran, names repaired."""
    repairs: tuple[NameMatch, ...] = ()
    subjects: tuple[str, ...] = ()
    """The stored names that the query filters on."""
    tables: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()
    seconds: float = 0
    late: bool = False
    """A source has not loaded some of what it reads."""
    restricted: bool = False
    """It rests on something other than `query` that not everyone may read."""
    sources: tuple[Source, ...] = ()
    pictures: tuple[Picture, ...] = ()
    role: Role = ""
    """What it is in the report of an investigation, after the finding."""
    cites: tuple[int, ...] = ()
    """The positions in `Answer.evidence` of the results that it rests on."""


class Choice(Value):
    """One reply to a clarifying question. Its button sends `label` to the thread, as if it had been typed."""

    label: str
    drafts: tuple[Draft, ...] = ()
    """What to run when it is picked. With none, the label goes to the model."""
    personal: tuple[str, ...] | None = None
    """The personal values in `label`. None if that is not known."""


class Proposal(Value):
    """An action on a schedule. Nothing comes of it until workers have checked it and the asker has confirmed it."""

    action: Literal["start", "cancel", "confirm"] = "start"
    target: str = ""
    """The id of the schedule or the open offer that it changes or confirms."""
    cancels: tuple[str, ...] = ()
    title: str = ""
    drafts: tuple[Draft, ...] = ()
    recurrence: Recurrence | None = None
    threshold: Threshold | None = None
    watch: Watch | None = None
    channel: str = ""
    """`me`, `here`, or a channel as it was typed. Empty leaves it where it is."""


DISCARDED = "discarded"
"""The step of a call whose reply was cut off or declined. It is still paid for."""


class ModelCall(Value):
    model: str
    step: str
    input_tokens: int
    output_tokens: int
    seconds: float
    cost: float = 0
    """In the currency of the configured prices."""


class Answer(Value):
    status: Status
    parts: tuple[Part, ...]
    """At least one."""
    choices: tuple[Choice, ...] = ()
    evidence: tuple[Part, ...] = ()
    """Of an investigation: each result that it gathered. They are shown when asked for."""
    next_questions: tuple[str, ...] = ()
    proposal: Proposal | None = None
    """`parts` then show what it would send, if that is new to the thread."""
    reading: Reading | None = None
    """Of a question with a watch."""
    schedule: str = ""
    """The id of the schedule that it is a run of, or an offer of."""
    calls: tuple[ModelCall, ...] = ()
    private: bool = False
    """The question's audience may not read this: only the asker may."""
    retryable: bool = False
    """It failed on an outage, so asking again later may work."""
    silent: bool = False
    """The message was not for Askrow. Nothing is posted or kept."""
    lessons: tuple[Lesson, ...] = ()
    """What its message taught."""
    stand_ins: dict[str, str] = {}
    """The placeholders that models have been shown in this thread, and the text that each stands for."""

    rights: str = ""
    """A digest of the rights that it was answered under. Empty if they are not known."""

    @classmethod
    def saying(cls, status: Status, text: str) -> "Answer":
        return cls(status=status, parts=(Part(text=text),))

    @classmethod
    def silence(cls) -> "Answer":
        return cls(status="answered", parts=(Part(text=""),), silent=True)

    @property
    def text(self) -> str:
        return self.parts[0].text

    @property
    def queries(self) -> tuple[Draft, ...]:
        return tuple(part.query for part in self.evidence or self.parts if part.query)

    @property
    def results(self) -> tuple[Part, ...]:
        """All whose query ran for this answer. An explanation or a failure names a query but has no result."""
        return tuple(part for part in self.evidence or self.parts if part.query and part.table)

    @property
    def input_tokens(self) -> int:
        return sum(call.input_tokens for call in self.calls)

    @property
    def tokens(self) -> int:
        return sum(call.input_tokens + call.output_tokens for call in self.calls)

    def noting(self, note: str) -> "Answer":
        """With one more note under its first part."""
        first, *others = self.parts
        return self.model_copy(update={"parts": (first.model_copy(update={"notes": (*first.notes, note)}), *others)})

    def teaching(self, lessons: tuple[Lesson, ...]) -> "Answer":
        """With these lessons, which the reader is told of."""
        if not lessons:
            return self
        told = self.noting(f"For the rest of this thread: {' '.join(lesson.sentence for lesson in lessons)}")
        return told.model_copy(update={"lessons": lessons})

    def head(self, rows: int) -> "Answer":
        """The same answer with each table cut to its first rows."""

        def cut(parts: tuple[Part, ...]) -> tuple[Part, ...]:
            return tuple(part.model_copy(update={"table": part.table and part.table.head(rows)}) for part in parts)

        return self.model_copy(update={"parts": cut(self.parts), "evidence": cut(self.evidence)})
