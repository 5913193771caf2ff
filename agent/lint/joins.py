"""A join on columns that have nothing to do with each other, or on none at all."""

import re
from collections.abc import Iterator

from sqlglot import exp

from agent.database.schema import ColumnId, Table, TableId
from agent.lint.blocks import Block
from agent.lint.findings import Fault
from agent.lint.linter import Linter
from agent.text.formats import phrase
from agent.text.inflection import singular
from agent.text.words import words

_MAX_PATH_LENGTH = 4
_GENERIC = {"id", "key", "code", "no", "number", "pk"}

Tables = dict[TableId, Table]


def unrelated_joins(linter: Linter) -> Iterator[Fault]:
    tables = linter.blocks.tables
    for block in linter.blocks:
        for first, second in (*block.equalities, *_memberships(linter, block)):
            left, right = linter.query.source(first), linter.query.source(second)
            if left and right and left.table in tables and right.table in tables and _unrelated(linter, left, right):
                yield Fault(
                    f"{left.label} and {right.label} identify different things, so matching them pairs unrelated "
                    f"rows. {_cure(tables, left.table, right.table)}",
                    f"This matches {_told(left)} with {_told(right)}, which seem unrelated, so it may be wrong.",
                )
        yield from _unjoined(linter, block)


def _memberships(linter: Linter, block: Block) -> Iterator[tuple[exp.Column, exp.Column]]:
    """`a IN (SELECT b ...)` is a join too."""
    for condition in block.where:
        test = condition.this.unnest() if isinstance(condition, exp.Not) else condition
        if isinstance(test, exp.In) and isinstance(test.this, exp.Column) and test.args.get("query"):
            for branch in linter.blocks.branches(test.args["query"]):
                if isinstance(listed := branch.select.selects[0].unalias(), exp.Column):
                    yield test.this, listed


def _unrelated(linter: Linter, left: ColumnId, right: ColumnId) -> bool:
    tables = linter.blocks.tables
    meanings = _meanings(tables, left), _meanings(tables, right)
    if meanings[0] & meanings[1] or _named_alike(left, right):
        return False
    keys = [_is_key(tables, column) or len(found) > 1 for column, found in zip((left, right), meanings, strict=True)]
    if not _path(tables, left.table, right.table) and left.table != right.table:
        return False  # The schema knows no better way.
    if all(keys):
        return True
    if _names_table(right, left.table) if keys[0] else _names_table(left, right.table):
        return False
    if any(keys) and len(_path(tables, left.table, right.table)) == 1:
        return True
    return any(keys) and _share_values(linter, left, right) is False


def _meanings(tables: Tables, column: ColumnId) -> set[ColumnId]:
    """The column and all that it refers to, through any number of keys."""
    found = [column]
    for current in found:
        for key in tables[current.table].foreign_keys if current.table in tables else ():
            pairs = zip(key.columns, key.target_columns, strict=False)
            targets = [ColumnId(key.target, target) for name, target in pairs if name.lower() == current.name.lower()]
            found += [target for target in targets if target not in found]
    return {ColumnId(each.table, each.name.lower()) for each in found}


def _is_key(tables: Tables, column: ColumnId) -> bool:
    return tables[column.table].primary_key == (column.name,)


def _named_alike(left: ColumnId, right: ColumnId) -> bool:
    """`customer_id` and `CustomerID` are, and so are `ship_city` and `city`. Two columns called `id` are not."""
    shorter, longer = sorted((words(left.name), words(right.name)), key=len)
    return bool(set(shorter) - _GENERIC) and "".join(longer).endswith("".join(shorter))


def _names_table(column: ColumnId, table: TableId) -> bool:
    return any(singular(word) in column.name.lower() for word in words(table.name) if len(word) > 2)


def _share_values(linter: Linter, left: ColumnId, right: ColumnId) -> bool | None:
    values = linter.table_of(left)
    return linter.exists(values.where(values.selects[0].isin(query=linter.table_of(right))))


def _unjoined(linter: Linter, block: Block) -> Iterator[Fault]:
    bracketed = len(block.sources) != len(block.joins) + 1
    if not block.joins or bracketed or re.search(r"(?i)\b(cross|lateral|asof|positional)\b", linter.query.sql):
        return
    links = [block.sources_in(condition) for condition in block.conditions]
    first, *others = block.sources.values()
    reached = {first.name}
    for _ in others:
        reached = reached.union(*(link for link in links if link & reached))
    single = block.determined()
    tables = linter.blocks.tables
    for other in others:
        apart = other.name not in reached and not {first.name, other.name} & single
        if apart and first.stored and other.stored and _path(tables, first.stored, other.stored):
            yield Fault(
                f"Nothing joins {other.label} to {first.label}, so every row is paired with every row. "
                f"{_cure(tables, first.stored, other.stored)}",
                f"Every {first.noun} is paired with every {other.noun}, related or not, so this may be wrong.",
            )
            return


def _path(tables: Tables, start: TableId, end: TableId) -> list[str]:
    """The conditions of a shortest way from one table to another along keys."""
    steps: dict[TableId, list[tuple[TableId, str]]] = {}
    for table in tables.values():
        for key in table.foreign_keys:
            pairs = zip(key.columns, key.target_columns, strict=False)
            condition = " AND ".join(f"{table.id.label}.{a} = {key.target.label}.{b}" for a, b in pairs)
            steps.setdefault(table.id, []).append((key.target, condition))
            steps.setdefault(key.target, []).append((table.id, condition))
    if start == end:
        return [condition for target, condition in steps.get(start, ()) if target == start][:1]
    paths: dict[TableId, list[str]] = {start: []}
    for _ in range(_MAX_PATH_LENGTH):
        for table_id, path in list(paths.items()):
            for target, condition in steps.get(table_id, ()):
                paths.setdefault(target, [*path, condition])
    return paths.get(end, [])


def _cure(tables: Tables, left: TableId, right: TableId) -> str:
    path = _path(tables, left, right)
    return f"The keys are: {'; '.join(path)}." if path else "Match a key with the column that it refers to."


def _told(column: ColumnId) -> str:
    return f"the {phrase(column.name)} of {phrase(column.table.name)}"
