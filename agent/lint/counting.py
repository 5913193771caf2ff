"""Counts and groups that are not of the things that they are taken for."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from sqlglot import exp

from agent.database.schema import Table
from agent.entities.index.discovery import is_own, name_pairs
from agent.lint.blocks import Block
from agent.lint.findings import Fault
from agent.lint.linter import Linter, rows_of
from agent.pii.detection import kind_by_schema
from agent.sql.nodes import Ref, own_columns, own_nodes, ref
from agent.text.inflection import plural, singular
from agent.text.words import words

_COUNT_WORDS = frozenset({"count", "cnt", "n", "num", "number", "of", "total"})
_GIVEN_NAME = re.compile(r"(?i)(first|given|fore|f)_?name")
_FAMILY_NAME = re.compile(r"(?i)(last|family|sur|l)_?name")


def miscounts(linter: Linter) -> Iterator[Fault]:
    for block in linter.blocks:
        if not block.joins or not block.aggregates:
            continue
        yield from _namesakes(linter, block)
        for item in block.select.selects:
            if any(_counts_rows(node) and node in block.aggregates for node in own_nodes(item)):
                yield from _padded(linter, block)
            if _counts_rows(item.unalias()):
                yield from _misnamed(linter, block, item.alias)


def _counts_rows(node: exp.Expr) -> bool:
    return isinstance(node, exp.Count) and isinstance(node.this, exp.Star | exp.Literal)


def _padded(linter: Linter, block: Block) -> Iterator[Fault]:
    """After an outer join, COUNT(*) gives a department with no employees a headcount of one."""
    base, optional = block.base, [join.this for join in block.joins if join.side == "LEFT"]
    if base is None or block.unmatched or not block.groups or not any(base.node is node for node in optional):
        return
    if any(base.name in block.sources_in(node) for node in (*block.groups, *block.where)):
        return
    link = next((column for pair in block.equalities for column in pair if ref(column).source == base.name), None)
    if link and linter.exists(rows_of(block.select).where(link.copy().is_(exp.Null())), block.select):
        yield Fault(
            f"COUNT(*) gives 1 where the LEFT JOIN finds no row of {base.label}. Use COUNT({base.name}.{link.name}).",
            f"The count may be too high: where there are no {plural(base.noun)}, one is counted.",
        )


def _misnamed(linter: Linter, block: Block, alias: str) -> Iterator[Fault]:
    """`COUNT(*) AS orders` counts order lines, once those are joined."""
    noun = " ".join(singular(word) for word in words(alias) if word not in _COUNT_WORDS)
    named = [source for source in block.sources.values() if source.noun == noun and source.table and source.keys]
    if len(named) != 1 or len(named[0].keys[0]) != 1:
        return
    [source] = named
    repeats = not block.determined([source.name], block.groups) >= set(block.sources)
    if not repeats or any(source.name in block.sources_in(group) for group in block.groups if _is_name(group)):
        return
    key = source.column(min(source.keys[0]))
    probe = rows_of(block.select).group_by(key, *(group.copy() for group in block.groups))
    if linter.exists(probe.having(exp.Count(this=key.copy()) > 1), block.select):
        yield Fault(
            f"COUNT(*) AS {alias} is too high: the joins repeat rows of {source.label}. "
            f"Use COUNT(DISTINCT {source.name}.{key.name}), or name the column for what it counts.",
            f"The number of {plural(noun)} may be too high: some are counted more than once.",
        )


def _is_name(group: exp.Expr) -> bool:
    return any(re.search("(?i)name|title", column.name) for column in own_columns(group))


def _is_a_whole_name(columns: Sequence[str], table: Table | None) -> bool:
    """A surname alone is none: whoever groups by it wants the families."""
    given, family = (set(filter(part.fullmatch, columns)) for part in (_GIVEN_NAME, _FAMILY_NAME))
    if (given and family) or not table:
        return bool(given and family)
    parts = {*given, *family, *chain.from_iterable(name_pairs(table))}
    others = (table.column(name) for name in columns if name not in parts and is_own(table, name))
    return any(each and kind_by_schema(table, each) == "name" for each in others)


def _namesakes(linter: Linter, block: Block) -> Iterator[Fault]:
    """Grouping by a whole name adds up the figures of two people who are called the same."""
    columns = [column for group in block.groups for column in own_columns(group)]
    for source in block.sources.values():
        own = [column.name for column in columns if ref(column).source == source.name]
        if (
            not _is_a_whole_name(own, source.table)
            or source is block.base
            or not source.keys
            or len(source.keys[0]) != 1
        ):
            continue
        if source.name in block.determined(columns=block.groups):
            continue
        key = source.column(min(source.keys[0]))
        probe = rows_of(block.select).group_by(*(group.copy() for group in block.groups))
        if linter.exists(probe.having(exp.Count(this=exp.Distinct(expressions=[key])) > 1), block.select):
            shared = f"Some rows of {source.label} share a name, and are added up as one."
            joins = (pair for pair in block.equalities if Ref(source.name, key.name.lower()) in map(ref, pair))
            link = next((column for pair in joins for column in pair if ref(column).source != source.name), key)
            yield Fault(
                f"{shared} Group by {source.name}.{key.name} too.",
                f"Some {plural(source.noun)} share a name, and their figures are added up as one.",
                for_metrics=f"{shared} Slice by {link.name} too.",
            )
