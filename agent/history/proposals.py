"""The filters and the figures that so many past queries share that they may be the company's definitions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from agent.core.files import digest
from agent.database.database import Database
from agent.database.default_filters.definitions import filters_of
from agent.database.paths import to_one
from agent.database.rights import UNRESTRICTED
from agent.database.schema import TableId
from agent.history.facts import Condition, Facts, Figure
from agent.history.joins import one_row
from agent.history.learned import Proposal, name_of
from agent.text.words import words

_LEAST_QUERIES = 3
_USUAL_SHARE = 0.5
_MOST_ROWS = 0.8
_MAX_METRICS = 20
_PLAIN_NAMES = frozenset({"total", "sum", "count", "cnt", "n", "num", "avg", "value", "amount", "c", "s", "x", "t"})


class _Habit(NamedTuple):
    sql: str
    columns: tuple[str, ...]
    evidence: str


Usual: TypeAlias = dict[TableId, dict[str, _Habit]]
"""The conditions that most queries on a table have, by their meaning."""


def proposals_of(facts: Sequence[Facts], database: Database, metrics: Mapping[str, str]) -> list[Proposal]:
    """From whole queries. `metrics` are those that are defined, with their SQL where it is known."""
    tables = database.schema(UNRESTRICTED).by_id
    usual = {table: found for table, found in _usual(facts, database).items() if not tables[table].deprecated}
    filters = [_filter(database, table, list(found.values())) for table, found in sorted(usual.items())]
    defined = set(map(_squeezed, metrics.values()))
    new = [one for one in _metrics(facts, database, usual, set(metrics)) if _squeezed(one.sql) not in defined]
    return [*filter(None, filters), *new[:_MAX_METRICS]]


def _squeezed(sql: str) -> str:
    return "".join(sql.lower().split())


def _usual(facts: Sequence[Facts], database: Database) -> Usual:
    readers = Counter(table for one in facts for table in one.tables)
    spellings: dict[tuple[TableId, str], Counter[str]] = defaultdict(Counter)
    unknown: Counter[tuple[TableId, str]] = Counter()
    columns = {(each.table, each.meaning): each.columns for one in facts for each in one.conditions}
    picking = {(each.table, each.meaning) for one in facts for each in one.conditions if each.picks}
    for one in facts:
        for condition in {(each.table, each.meaning): each for each in sorted(one.conditions)}.values():
            if condition.flag:
                unknown[condition.table, condition.flag] += 1
                columns |= {
                    (condition.table, f"{condition.flag} {value}"): condition.columns for value in (True, False)
                }
            else:
                spellings[condition.table, condition.meaning][condition.sql] += 1
    assumed: Counter[tuple[TableId, str]] = Counter()
    for (table, flag), count in unknown.items():
        known = sum(spellings.get((table, f"{flag} {value}"), Counter()).total() for value in (True, False))
        if _is_usual(count + known, readers[table]) and (value := _commoner(database, table, flag)) is not None:
            assumed[table, f"{flag} {value}"] = count
            spellings[table, f"{flag} {value}"][flag if value else f"NOT {flag}"] += count
    usual: Usual = defaultdict(dict)
    for (table, meaning), written in sorted(spellings.items()):
        sql = _commonest(written)
        # `kind = 'new'` is what a question is about, and `env = 'live'`, which keeps most rows, is a filter.
        is_usual = _is_usual(written.total(), readers[table])
        if is_usual and ((table, meaning) not in picking or (_share(database, table, sql) or 0) >= _MOST_ROWS):
            evidence = f"{written.total():,} of the {readers[table]:,} queries on {table.label} have {sql}."
            if count := assumed[table, meaning]:
                evidence += f" For {count:,} of them the value is not recorded, and is taken to be that of most rows."
            usual[table][meaning] = _Habit(sql, columns[table, meaning], evidence)
    return usual


def _is_usual(count: int, readers: int) -> bool:
    return count >= _LEAST_QUERIES and count > _USUAL_SHARE * readers


def _commonest(counts: Counter[str]) -> str:
    return min(counts, key=lambda text: (-counts[text], len(text), text), default="")


def _commoner(database: Database, table: TableId, flag: str) -> bool | None:
    """Statistics record `is_test = false` as `is_test = $1`."""
    share = _share(database, table, flag)
    return None if share is None or 0.3 < share < 0.7 else share > 0.5


def _share(database: Database, table: TableId, condition: str) -> float | None:
    rows, kept = _counts(database, table, condition) or (0, 0)
    return kept / rows if rows else None


def _counts(database: Database, table: TableId, condition: str) -> tuple[int, int] | None:
    """Of the table's rows, and of those that meet the condition."""
    row = one_row(
        database, f"SELECT count(*), count(CASE WHEN {condition} THEN 1 END) FROM {database.table_sql(table)}"
    )
    return (int(str(row[0])), int(str(row[1]))) if row else None


def _filter(database: Database, table: TableId, found: list[_Habit]) -> Proposal | None:
    """None if the table's default filters test those columns already."""
    existing = [one for one in filters_of(database) if one.table == table and not one.fault]
    found = [one for one in found if not any(each.columns.issuperset(one.columns) for each in existing)]
    if not found:
        return None
    condition, name = " AND ".join(one.sql for one in found), database.table_sql(table)
    evidence = [one.evidence for one in found]
    if counts := _counts(database, table, condition):
        rows, kept = counts
        evidence.append(f"It would leave out {rows - kept:,} of {rows:,} rows.")
    schema = database.schema(UNRESTRICTED)
    if any(key.target == table != one.id for one in schema.tables for key in one.foreign_keys):
        evidence.append("Rows of other tables that point to those would be left out too.")
    return Proposal(
        id=digest(table, condition)[:6],
        database=database.name,
        kind="filter",
        table=name_of(table),
        name=table.label,
        beside=tuple(one.condition for one in existing),
        sql=f"SELECT * FROM {name} WHERE {condition}",
        condition=condition,
        evidence=tuple(evidence),
    )


def _metrics(facts: Sequence[Facts], database: Database, usual: Usual, taken: set[str]) -> Iterator[Proposal]:
    schema = database.schema(UNRESTRICTED)

    def is_usual(condition: Condition) -> bool:
        meanings = [f"{condition.flag} {value}" for value in (True, False)] if condition.flag else [condition.meaning]
        return any(meaning in usual.get(condition.table, ()) for meaning in meanings)

    groups: dict[tuple[TableId, str, tuple[str, ...]], dict[int, Figure]] = defaultdict(dict)
    for at, one in enumerate(facts):
        for figure in sorted(one.figures):
            own = [each for each in figure.conditions if not is_usual(each)]
            # A join to many rows, or a condition on another table, would make it another figure than its SQL says.
            reached = {path.end for path in to_one(schema, figure.table)} if figure.joined else set()
            if reached.issuperset(figure.joined) and all(each.table == figure.table and not each.flag for each in own):
                groups[figure.table, figure.sql, tuple(sorted({each.meaning for each in own}))][at] = figure
    for (table, sql, meanings), found in sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])):
        figures = list(found.values())
        name = _commonest(Counter("_".join(words(figure.name)) for figure in figures if figure.name))
        is_plain = name in _PLAIN_NAMES or not re.fullmatch(r"[a-z]\w*", name) or name.startswith("alias_")
        if len(figures) < _LEAST_QUERIES or schema.by_id[table].deprecated or (sql == "COUNT(*)" and not meanings):
            continue
        name = "_".join(words(f"{table.name} {sql}")[:6]) if is_plain else name
        if name in taken:
            continue
        taken.add(name)
        conditions = {each.meaning: each.sql for each in figures[0].conditions if each.meaning in meanings}
        where = f" WHERE {' AND '.join(conditions.values())}" if conditions else ""
        evidence = [f"{len(figures):,} queries compute it."]
        if filtered := sorted({each.table.label for one in figures for each in one.conditions if is_usual(each)}):
            evidence.append(f"Some also have the usual filter on {', '.join(filtered)}, which is not part of it.")
        yield Proposal(
            id=digest(table, sql, meanings)[:6],
            database=database.name,
            kind="metric",
            table=name_of(table),
            name=name,
            sql=f"SELECT {sql} FROM {database.table_sql(table)}{where}",
            time=_commonest(Counter(column for figure in figures for column in figure.times)),
            evidence=tuple(evidence),
        )
