"""The plain counts, sums and averages that a question names. Code can slice them as it does a defined metric."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from agent.config.metrics import MetricSettings
from agent.database.rights import Rights
from agent.database.schema import Table
from agent.flows.context import RunContext
from agent.flows.no_tools.metrics.vocabulary import AVERAGES, COUNTING, DISTINCT, OF_ANY_TABLE, or_alike, stems_of
from agent.metrics.dimensions import KEY_WORD
from agent.metrics.figure import Figure
from agent.metrics.metric import Metric, SqlMetric
from agent.text.words import words


@dataclass(frozen=True, eq=False)
class _Plain(SqlMetric):
    def figure(self, rights: Rights, time: str = "") -> Figure:
        return replace(super().figure(rights, time), is_metric=False)


def plain_figures(ctx: RunContext, tables: Sequence[Table], typed: Sequence[str]) -> Iterator[Metric]:
    """The plainest first. `typed` are the question's words, in lower case. No name is that of a defined metric."""
    databases, taken = ctx.resources.databases, {name.casefold() for name in ctx.resources.metrics.defined()}
    for table, name, value in (*_counts(ctx, tables, typed), *_of_columns(ctx, tables, typed)):
        if (name := "_".join(words(name))) not in taken:
            sql = f"SELECT {value} FROM {databases[table.id.database].table_sql(table.id)}"
            yield _Plain.of(name, MetricSettings(sql=sql, database=table.id.database), databases)


def _is_among(name: str, said: set[str]) -> bool:
    return bool(stems := stems_of(name) - OF_ANY_TABLE) and stems <= said


def _counts(ctx: RunContext, tables: Sequence[Table], typed: Sequence[str]) -> Iterator[tuple[Table, str, str]]:
    """Of the table that is named right after a word such as "many": its rows, or those that another table points to."""
    kept = [word for word in typed if word in COUNTING or stems_of(word) - DISTINCT]
    counted = or_alike(term for word, following in pairwise(kept) if word in COUNTING for term in stems_of(following))
    said = or_alike(stems_of(" ".join(typed)))
    named = [table for table in tables if _is_among(table.id.name, said)]
    for table in (each for each in named if stems_of(each.id.name) & counted):
        yield table, table.id.name, "count(*)"
        for other in named:
            keys = [key for key in other.foreign_keys if key.target == table.id != other.id]
            if len(keys) == 1 and len(keys[0].columns) == 1:
                column = ctx.resources.databases[other.id.database].quote(keys[0].columns[0])
                yield other, f"{table.id.name} with {other.id.name}", f"count(DISTINCT {column})"


def _of_columns(ctx: RunContext, tables: Sequence[Table], typed: Sequence[str]) -> Iterator[tuple[Table, str, str]]:
    said = or_alike(stems_of(" ".join(typed)))
    if not (said & AVERAGES or "total" in typed or "sum" in typed):
        return
    word, function = ("average", "avg") if said & AVERAGES else ("total", "sum")
    for table in tables:
        quote = ctx.resources.databases[table.id.database].quote
        for name in (each.name for each in table.columns if each.kind in ("integer", "decimal", "float")):
            if _is_among(name, said) and not KEY_WORD.search(name):
                yield table, f"{word} {name}", f"{function}({quote(name)})"
