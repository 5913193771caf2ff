"""Fetches a query's texts, or a seeded random sample of them. The database counts, and numbers the rows."""

import random
from collections import Counter
from dataclasses import dataclass

from sqlglot import exp

from agent.core.errors import BadQuery
from agent.core.table import Cell, Row
from agent.database.checked import CheckedQuery
from agent.flows.context import RunContext

MAX_GROUPS = 4
MAX_TEXT_LENGTH = 600
_MARGIN = 200
"""Fetched beyond the length that is read, so that a detail which lies across the cut is still recognised."""
_MAX_DRAWN = 5000
"""The most different texts that are fetched to be counted in full, and the most draws from those."""
_MAX_PICKED = 1000
"""The most rows that are fetched by their numbers."""
_OWN = "askrow_texts"


@dataclass(frozen=True)
class Group:
    label: Cell
    total: int
    """Its rows that have a text."""
    draws: list[str]
    """Texts of its rows in a random order, so that any start of the list is a random sample."""
    every: Counter[str] | None
    """All of its texts, where they are few enough to fetch."""


def groups_of(ctx: RunContext, query: CheckedQuery) -> list[Group]:
    """The query's first column is the text. A second, if there is one, sets groups apart."""
    texts = _texts(query)
    body, label = exp.column("body"), exp.column("grp")
    counts = exp.select(label, "COUNT(*) AS n", "COUNT(DISTINCT body) AS different").from_(texts).group_by(label)
    sizes = _rows(ctx, query, counts.order_by(label), MAX_GROUPS + 1)
    if len(sizes) > MAX_GROUPS:
        raise BadQuery(f"The second column has more than {MAX_GROUPS} values. Make fewer groups, with CASE.")
    totals = [(group, int(str(total))) for group, total, _ in sizes]
    most = min(_MAX_DRAWN, ctx.resources.databases[query.database].settings.max_rows)
    chance = random.Random(0)
    if sum(int(str(different)) for *_, different in sizes) <= most:
        # A rank stands for the group, whose own value the database may spell in several ways.
        rank = "DENSE_RANK() OVER (ORDER BY grp) AS place"
        rows = _rows(ctx, query, exp.select(rank, body, "COUNT(*) AS n").from_(texts).group_by(label, body), most)
        groups = []
        for place, (group, _) in enumerate(totals, start=1):
            every = Counter(dict(sorted((str(text), int(str(n))) for at, text, n in rows if at == place)))
            draws = every and chance.sample(list(every), min(every.total(), _MAX_DRAWN), counts=list(every.values()))
            groups.append(Group(group, every.total(), draws or [], every))
        return [group for group in groups if group.total]
    picks = [chance.sample(range(1, n + 1), min(n, max(1, min(_MAX_PICKED, most) // len(totals)))) for _, n in totals]
    numbered = exp.select(
        "DENSE_RANK() OVER (ORDER BY grp) AS place", "ROW_NUMBER() OVER (PARTITION BY grp ORDER BY body) AS n", body
    ).from_(texts)
    picked = (exp.column("place").eq(at) & exp.column("n").isin(*each) for at, each in enumerate(picks, start=1))
    chosen = exp.select("place", "n", body).from_(numbered.subquery("numbered")).where(exp.or_(*picked))
    found = {(place, number): str(text) for place, number, text in _rows(ctx, query, chosen, _MAX_PICKED)}
    groups = [
        Group(group, total, [found[at, number] for number in numbers if (at, number) in found], None)
        for at, ((group, total), numbers) in enumerate(zip(totals, picks, strict=True), start=1)
    ]
    return [group for group in groups if group.draws]


def blanks_of(ctx: RunContext, query: CheckedQuery) -> int:
    """How many of its rows have no text."""
    every = _texts(query).this
    has_text = every.args["where"].pop().this
    [[blanks]] = _rows(
        ctx, query, every.select(exp.Count(this=exp.case().when(has_text, "NULL").else_("1")), append=False), 1
    )
    return int(str(blanks))


def _texts(query: CheckedQuery) -> exp.Subquery:
    """The rows that have a text, as `body` and `grp`."""
    selects = query.tree.selects if isinstance(query.tree, exp.Query) else []
    names = [each.args.get("alias") or each.this for each in selects if isinstance(each, exp.Alias | exp.Column)]
    if len({name.name.casefold() for name in names if isinstance(name, exp.Identifier)}) != len(query.lineage):
        raise BadQuery("Give each column a name of its own, with AS.")
    text, *group = (exp.column(name.copy(), "source") for name in names)
    start = exp.Substring(this=text, start=exp.convert(1), length=exp.convert(MAX_TEXT_LENGTH + _MARGIN))
    return (
        exp.select(exp.alias_(start, "body"), exp.alias_(group[0] if group else exp.convert(1), "grp"))
        .from_(exp.to_table(_OWN).as_("source"))
        .where(exp.Length(this=exp.Trim(this=text.copy())) > 0)
        .subquery("texts")
    )


def _rows(ctx: RunContext, query: CheckedQuery, around: exp.Select, most: int) -> tuple[Row, ...]:
    """The query goes in as it was written, since generating it anew could change its meaning."""
    before, _, after = around.sql(query.dialect).rpartition(_OWN)
    database = ctx.resources.databases[query.database]
    checked = database.check(f"{before}(\n{query.sql}\n){after}", query.rights, query.parameters)
    table = database.run(checked, rows=most, seconds=ctx.budget.seconds_left(), cancelled=ctx.budget.cancelled)
    if table.truncated and len(table.rows) < most:
        raise BadQuery("The texts are more than the database's limits let me fetch. Read fewer, with a filter.")
    return table.rows
