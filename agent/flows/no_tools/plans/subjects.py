"""What a question can be about: a defined metric, a table's rows, or a plain figure of one of its columns."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, product

from sqlglot import exp

from agent.config.metrics import MetricSettings
from agent.core.errors import BadQuery, Refused
from agent.database.schema import Table
from agent.flows.context import RunContext
from agent.flows.no_tools.plans.asked import Asked
from agent.flows.no_tools.plans.fields import Field, fields_of
from agent.flows.no_tools.plans.vocabulary import (
    AVERAGES,
    DISTINCT,
    EACH,
    OF_ANY_TABLE,
    OPERATIONS,
    SHARES,
    SPLITTING,
    SUMS,
    SUPERLATIVES,
    WORTH,
    or_alike,
    stems_of,
)
from agent.flows.retrieving import Context
from agent.metrics.figure import Figure
from agent.metrics.metric import Metric
from agent.metrics.reading import read_figure
from agent.text.formats import phrase, table_phrase
from agent.text.inflection import plural, singular
from agent.text.words import words

_MAX_TABLES = 10
_ADDING = (*SPLITTING, *SUPERLATIVES, "much", "many")


@dataclass(frozen=True)
class Subject:
    figures: tuple[Figure, ...]
    """Only a total has more than one."""
    label: str
    fields: Sequence[Field]
    words: frozenset[str]
    """The stems that it accounts for."""
    is_guess: bool
    """The question does not name it."""
    counts: frozenset[str] = frozenset()
    """The stems of the table whose rows it counts."""

    @property
    def figure(self) -> Figure:
        return self.figures[0]

    @property
    def row(self) -> Field | None:
        return next((one for one in self.fields if one.is_row and one.is_own), None)

    def named_fields(self, asked: Asked) -> list[Field]:
        """Of two that go by the same words, the nearer. "Billing country" does not name the billing city."""
        found: dict[frozenset[str], Field] = {}
        for field in self.fields:
            # An invoice is a bill, but that does not name its billing address.
            if said := field.called & (
                asked.meant if field.is_row else asked.meant - (or_alike(self.counts) - asked.stems)
            ):
                found.setdefault(said, field)
        return [one for said, one in found.items() if one.is_row or not any(said < other for other in found)]

    def only_describes(self, asked: Asked, row: Field) -> bool:
        """As the product does in "product category", and the customer in "what was customer satisfaction?"."""
        columns = [one.called for one in self.fields if one.of_owner == row.of_owner and not one.is_row]
        for before, word, then in zip(("", *asked.words), asked.words, map(stems_of, asked.words[1:]), strict=False):
            if row.is_row and singular(word) == word and stems_of(word) & row.called and then:
                return then in columns or (then <= self.words and before not in ("which", "what", *SPLITTING))
        return False


def tables_for(ctx: RunContext, context: Context) -> list[Table]:
    """Those that the question points to, and then their neighbours."""
    focus = {table.id: table for table in context.grounding.focus}
    others = [
        table
        for database in dict.fromkeys(each.database for each in focus)
        for table in ctx.resources.databases[database].schema(ctx.rights).tables
        if table.id not in focus and table.readable and not table.deprecated
    ]
    if len(focus) + len(others) > _MAX_TABLES:
        named = {each.candidates[0].columns[0].table for each in context.linking.mentions}
        named |= {key.target for table in focus.values() for key in table.foreign_keys}
        others = [each for each in others if each.id in named or any(key.target in focus for key in each.foreign_keys)]
    return [*focus.values(), *others][:_MAX_TABLES]


def names_of(metric: Metric) -> list[set[str]]:
    return [stems for name in metric.names if (stems := stems_of(name))]


def wholly_named(metrics: Sequence[Metric], stems: frozenset[str]) -> list[Metric]:
    """But for one whose name is only a part of another's."""
    said = {each: max((one for one in names_of(each) if one <= stems), key=len, default=set()) for each in metrics}
    return [each for each, name in said.items() if name and not any(name < other for other in said.values())]


def of_metrics(ctx: RunContext, asked: Asked, group: Sequence[Metric], *, is_named: bool) -> Iterator[Subject]:
    """Nothing if the asker may not use them all."""
    with suppress(BadQuery, Refused):
        figures = tuple(metric.figure(ctx.rights) for metric in group)
        fields = [one for one in fields_of(ctx, figures[0]) if all(_has(each, one) for each in figures[1:])]
        own = frozenset(chain.from_iterable(map(_accounted_for, group, figures)))
        counts = frozenset() if figures[1:] else _counts(figures[0])
        is_named = is_named or bool((counts | _added_up(figures[0].value())) & asked.meant)
        label = " and ".join(phrase(each.name).lower() for each in figures)
        yield Subject(figures, f"number of {label}" if counts else label, fields, own, not is_named, counts)


def of_table(ctx: RunContext, asked: Asked, table: Table) -> Iterator[Subject]:
    """The count of its rows, which also serves to list them. Nothing if the asker may not read it."""
    databases, stems = ctx.resources.databases, frozenset(stems_of(table.id.name))
    sql = f"SELECT count(*) FROM {databases[table.id.database].table_sql(table.id)}"
    with suppress(BadQuery, Refused):
        figure = read_figure(MetricSettings(sql=sql, database=table.id.database), databases, ctx.rights)
        fields, label = fields_of(ctx, figure), table_phrase(table.id.name).lower()
        if named := [one.first for one in fields if one.is_own and one.is_time and one.called & asked.meant]:
            figure = replace(figure, time=named[0], notes=())
        holds_value = any(place[0].table == table.id for value in asked.values for place in value.places)
        is_named = holds_value or any(one.is_own and one.called & asked.meant - OF_ANY_TABLE for one in fields)
        figure = replace(figure, name="_".join(words(label)))
        yield Subject(
            (figure,), f"number of {plural(label)}", fields, stems | SUMS, not (is_named or stems <= asked.meant), stems
        )


def of_columns(asked: Asked, rows: Subject) -> Iterator[Subject]:
    """The sums of a table's own numbers, or else the averages or the extremes that the question asks for."""
    functions: dict[str, tuple[type[exp.AggFunc], frozenset[str]]] = {"total": (exp.Sum, SUMS)}
    if asked.stems & AVERAGES:
        functions = {"average": (exp.Avg, AVERAGES)}
    elif asked.says(SUPERLATIVES) and asked.says(EACH):
        extreme = frozenset(stems_of(" ".join(SUPERLATIVES)))
        functions = {"highest": (exp.Max, extreme), "lowest": (exp.Min, extreme)}
    is_asked = "total" not in functions or bool(asked.stems & SUMS) or asked.says(_ADDING)
    numbers = [one for one in rows.fields if one.is_own and one.is_number]
    worths = list(_worth(rows, numbers)) if asked.stems & WORTH else []
    yield from worths
    if worths and any(one.first.kind == "integer" and one.called & asked.meant for one in numbers):
        return  # The value of the stock is not the sum of the prices.
    is_open = "total" not in functions or asked.stems & SUMS
    # "How much" of a named table may be any of its amounts.
    amounts = [one for one in numbers if one.first.kind != "integer" and rows.counts & asked.stems]
    for field in (
        one for one in numbers if one.called & asked.meant or is_open or (one in amounts and "much" in asked.words)
    ):
        for word, (function, said) in functions.items():
            select = rows.figure.select.select(function(this=rows.figure.column(field.first)), append=False)
            label, own = (
                f"{word} {field.label}",
                field.words | said | (set() if field.first.kind == "integer" else WORTH),
            )
            figure = replace(rows.figure, name=label.replace(" ", "_"), select=select)
            yield Subject((figure,), label, rows.fields, own, not (field.called & asked.meant and is_asked))


def of_rates(asked: Asked, rows: Subject) -> Iterator[Subject]:
    """The percentage of a table's rows that have a value, as in "cancellation rate"."""
    for value, field in product(asked.values, rows.fields):
        if (
            value.is_rate
            and field.is_own
            and field.first.source
            and (stored := value.places.get((field.first.source,)))
        ):
            has_it = exp.case().when(rows.figure.column(field.first).eq(exp.Literal.string(stored)), "100.0").else_("0")
            label = f"{value.typed.lower()} rate"
            select = rows.figure.select.select(exp.Avg(this=has_it), append=False)
            figure = replace(rows.figure, name="_".join(words(label)), select=select, format="percent")
            yield Subject((figure,), label, rows.fields, rows.words | SHARES | stems_of(value.typed), is_guess=False)


def _worth(rows: Subject, numbers: Sequence[Field]) -> Iterator[Subject]:
    """Each quantity at the price that stands beside it."""
    figure, prices = rows.figure, [one for one in numbers if one.called & stems_of("price cost")]
    for price, field in product(prices, (one for one in numbers if one.first.kind == "integer" and one not in prices)):
        value = exp.Sum(this=figure.column(price.first) * figure.column(field.first))
        label = f"value of {field.label} at {price.label}"
        worth = replace(figure, name=label.replace(" ", "_"), select=figure.select.select(value, append=False))
        yield Subject((worth,), label, rows.fields, field.words | price.words | SUMS | WORTH, rows.is_guess)


def _added_up(value: exp.Expr) -> set[str]:
    added = (column.name for column in value.find_all(exp.Column) if not column.find_ancestor(exp.Predicate))
    return set[str]().union(*map(stems_of, added)) - OPERATIONS - OF_ANY_TABLE


def _counts(figure: Figure) -> frozenset[str]:
    """Only if it is named for its table: a metric of late orders is no count of orders."""
    tables = frozenset(term for table in figure.select.find_all(exp.Table) for term in stems_of(table.name))
    return tables & stems_of(figure.name) if isinstance(figure.value(), exp.Count) else frozenset()


def _accounted_for(metric: Metric, figure: Figure) -> set[str]:
    value = figure.value()
    own = _added_up(value).union(*names_of(metric))
    if value.find(exp.Avg, exp.Div):
        own |= SHARES if figure.format in ("percent", "fraction") else AVERAGES
    else:
        own |= SUMS | (WORTH if figure.format == "money" else set())
    return own | (DISTINCT if value.find(exp.Distinct) else set())


def _has(figure: Figure, field: Field) -> bool:
    return any((one.name, one.source) == (field.first.name, field.first.source) for one in figure.dimensions)
