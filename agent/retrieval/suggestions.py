"""Questions for a newcomer to try, made from the schema alone."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from agent.database.schema import Column, ColumnId, Table
from agent.retrieval.schema_index import SchemaIndex
from agent.text.inflection import plural, singular
from agent.text.words import words

_PREFIXES = frozenset({"tbl", "dim", "fact", "fct", "stg"})
_SUFFIXES = frozenset({"header", "master"})
_MEASURES = frozenset({"total", "amount", "revenue", "quantity", "price", "cost", "rating", "score", "duration"})
_GROUPS = frozenset({"status", "category", "type", "country", "region", "channel", "segment", "genre"})
_UPKEEP = frozenset({"modified", "updated", "update", "deleted", "loaded", "synced", "end"})


def suggest(index: SchemaIndex, is_personal: Callable[[ColumnId], bool]) -> tuple[str, ...]:
    """One question of each form, about different tables where there are enough."""
    tables = [table for each in index.current[:50] if _is_subject(table := index.tables[each])]
    tables = [table for table in tables if not table.is_view] or tables
    chosen: dict[str, Table] = {}
    for form in (_counts, partial(_breakdowns, index), _measures, _trends):
        fresh_first = sorted(tables, key=lambda table: table in chosen.values())
        for table in fresh_first:
            columns = [
                column
                for column in table.columns
                if _is_plain(column.name) and not is_personal(ColumnId(table.id, column.name))
            ]
            if question := next(form(table, columns), None):
                chosen[question] = table
                break
    return tuple(chosen)


def _counts(table: Table, columns: list[Column]) -> Iterator[str]:
    yield f"How many {_plural(table.id.name)} are there?"


def _breakdowns(index: SchemaIndex, table: Table, columns: list[Column]) -> Iterator[str]:
    groups = [
        " ".join(words(column.name))
        for column in columns
        if column.kind == "text" and words(column.name)[-1] in _GROUPS
    ]
    groups += [
        _singular(key.target.name)
        for key in table.foreign_keys
        if key.target != table.id and key.columns != table.primary_key and _has_name(index.tables.get(key.target))
    ]
    for group in groups:
        yield f"How many {_plural(table.id.name)} are there for each {group}?"


def _measures(table: Table, columns: list[Column]) -> Iterator[str]:
    for column in columns:
        name = words(column.name)
        if column.kind in ("integer", "decimal", "float") and name[-1] in _MEASURES:
            yield f"What is the average {' '.join(name)} of {_plural(table.id.name)}?"


def _trends(table: Table, columns: list[Column]) -> Iterator[str]:
    for column in columns:
        if column.kind in ("date", "timestamp") and _UPKEEP.isdisjoint(name := words(column.name)):
            yield f"How many {_plural(table.id.name)} are there per year, by {' '.join(name)}?"


def _is_subject(table: Table) -> bool:
    """Nobody asks about a table that only links two others."""
    pointers = {name for key in table.foreign_keys for name in key.columns}
    return _is_plain(table.id.name) and not (len(table.primary_key) > 1 and pointers.issuperset(table.primary_key))


def _has_name(table: Table | None) -> bool:
    """Whether its rows make readable groups."""
    return bool(
        table
        and _is_plain(table.id.name)
        and any(words(column.name)[-1:] in (["name"], ["title"]) for column in table.columns)
    )


def _is_plain(name: str) -> bool:
    return bool(re.fullmatch(r"[^\W\d_][\w ]{2,40}", name))


def _noun(name: str) -> tuple[list[str], str]:
    *start, last = words(name)
    if start and last in _SUFFIXES:
        last = start.pop()
    return [word for word in start if word not in _PREFIXES], last


def _plural(name: str) -> str:
    start, last = _noun(name)
    return " ".join([*start, plural(last, countable=True)])


def _singular(name: str) -> str:
    start, last = _noun(name)
    return " ".join([*start, singular(last)])
