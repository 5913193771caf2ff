"""What programs and other agents can call, and what comes back. The docstrings are what a client's model reads."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from agent.core.answer import Answer
from agent.core.question import MAX_QUESTION_CHARACTERS
from agent.core.values import Value

MAX_SQL_CHARACTERS = 100_000

_Text = Annotated[str, StringConstraints(max_length=MAX_QUESTION_CHARACTERS, pattern=r"\S")]
_Sql = Annotated[str, StringConstraints(max_length=MAX_SQL_CHARACTERS, pattern=r"\S")]
_Word = Annotated[str, StringConstraints(max_length=500)]
_Words = Annotated[list[_Word], Field(max_length=100)]
_PERIOD = 'In English, such as "last quarter", "June 2026" or "last 30 days", or START..END in ISO 8601 without the end'
_INCLUDE = "Default filters to lift, as find_tables names them. Only if the question is about those rows"


class Call(Value):
    """As it is queued."""

    tool: str
    arguments: dict[str, Any]


class Masking(Value):
    """For a caller that must not see personal values."""

    secret: str
    """Makes the caller's placeholders the same in every call, and of no use to anybody else."""
    known: dict[str, str] = {}
    """What the placeholders in this call stand for."""


class Served(Value):
    answer: Answer
    """For the thread and the audit trail. Its queries hold real values."""
    shown: Answer
    """For the caller."""
    found: dict[str, Any] = {}
    """What the tool gives besides."""
    placeholders: dict[str, str] = {}
    """Those that the caller gets, and may use later."""


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Arguments(_Strict):
    tool: ClassVar[str]
    is_lookup: ClassVar[bool] = False
    """It is cheap, so it counts against an allowance of its own."""

    @property
    def wording(self) -> str:
        """What stands for a question, in the audit trail and in the search for what bears on it."""
        return getattr(self, "text", "") or self.model_dump_json(exclude_defaults=True)

    @property
    def call(self) -> Call:
        return Call(tool=self.tool, arguments=self.model_dump(mode="json", exclude_defaults=True))


class _Body(Arguments):
    """The body of a route. If it were built late, FastAPI's adapter for it would be too, and pydantic would warn."""

    model_config = ConfigDict(defer_build=False)


class Ask(_Body):
    """Have Askrow's own analyst answer a question about the company's data or documents.

    It picks the tables and metrics, checks its SQL, and can investigate and forecast. This is slower than the other
    tools. If `status` is `clarify`, ask again in the same thread with one of the `choices`.
    """

    tool = "ask"
    question: _Text = Field(description="In plain words. Names may be misspelled")
    thread: Annotated[str, StringConstraints(max_length=200)] | None = Field(
        None, description="To follow up: the `thread` of an earlier answer, or a name of your own"
    )

    @property
    def wording(self) -> str:
        return self.question


class OwnSql(_Body):
    """A query to run as it is written, with no name repair and no default filters."""

    tool = "sql"
    sql: _Sql = Field(description="One SELECT, in the database's own SQL")

    @property
    def wording(self) -> str:
        return self.sql


class RunSql(Arguments):
    """Run one read-only SELECT, and get its first rows. Prefer query_metrics where a metric is defined.

    Misspelled names are repaired, default filters are applied, and `notes` warn of what may mislead, such as a sum
    that a join inflates or a late source. Relative dates can be parameters that follow the company's calendar:
    :today, or d >= :last_month_start AND d < :last_month_end.
    """

    tool = "run_sql"
    sql: _Sql
    include: _Words = Field([], description=_INCLUDE)
    exact: _Words = Field([], description="Compared values that must not be respelled")
    everyone: bool = Field(False, description="All people who bear a compared name are meant")
    database: _Word = Field("", description="Only if several have tables of these names")

    @property
    def wording(self) -> str:
        return self.sql


class FindTables(Arguments):
    """Start here. Gives the tables, columns and joins for a question, with the metrics, terms and rules that apply."""

    tool = "find_tables"
    is_lookup = True
    text: _Text = Field(description="The whole question, or a topic")


class DescribeTables(Arguments):
    """Give all the columns and keys of tables that find_tables only named, or showed in part."""

    tool = "describe_tables"
    is_lookup = True
    tables: list[_Word] = Field(min_length=1, max_length=10)


class SearchProperNouns(Arguments):
    """Find how one name or other value is stored, and in which column, however it is spelled."""

    tool = "search_proper_nouns"
    is_lookup = True
    text: _Text


class FindMetrics(Arguments):
    """Look up the company's defined metrics, with their definitions and dimensions."""

    tool = "find_metrics"
    is_lookup = True
    text: _Word = Field("", description="A metric's name, or a topic. Leave out to list them")


class Where(_Strict):
    dimension: _Word
    op: Literal["=", "!=", "<", "<=", ">", ">=", "contains"] = "="
    values: list[bool | int | float | _Word] = Field([], max_length=500, description="Any of them. None: it is blank")


class QueryMetrics(Arguments):
    """Compute defined metrics, by period and by any of their dimensions. Askrow writes the SQL."""

    tool = "query_metrics"
    metrics: _Words = Field(min_length=1)
    by: _Words = Field([], description="Dimensions")
    grain: Literal["day", "week", "month", "quarter", "year"] | None = Field(None, description="For a time series")
    where: list[Where] = Field([], max_length=50)
    during: _Word = Field("", description=_PERIOD)
    order: _Words = Field([], description='"-column" descends. By default time, then the largest first')
    limit: int | None = Field(None, ge=1, le=1_000_000)
    include: _Words = Field([], description=_INCLUDE)


class Why(Arguments):
    """Explain why a figure changed, or differs between two groups.

    Askrow tests whether the change is real, and searches all slices of up to three dimensions for what drove it.
    """

    tool = "why"
    figure: _Sql = Field(description="A metric, or a SELECT of one aggregate with no date filter")
    during: _Word = Field("", description=_PERIOD)
    against: _Word = Field("", description="Default: the period before")
    group: dict[_Word, _Words] = Field({}, description="To compare groups instead of periods: values by column")
    versus: dict[_Word, _Words] = Field({}, description="Default: all other rows")
    time: _Word = Field("", description="The date column, if in doubt")
    by: _Words = Field([], description="Default: all dimensions")
    include: _Words = Field([], description=_INCLUDE)


class SearchDocuments(Arguments):
    """Find the passages of the company's documents, such as policies and guides, that best answer a question."""

    tool = "search_documents"
    is_lookup = True
    text: _Text
    set: _Word = Field("", description="A set of documents. Leave out to search all")


ARGUMENTS: dict[str, type[Arguments]] = {
    kind.tool: kind
    for kind in (
        *(FindTables, DescribeTables, SearchProperNouns, FindMetrics, QueryMetrics),
        *(RunSql, Why, SearchDocuments, Ask, OwnSql),
    )
}
