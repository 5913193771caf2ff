"""The joins that people write, and which of them the data shows to be many-to-one."""

from collections import Counter
from collections.abc import Collection, Iterator

from sqlglot import exp

from agent.core.progress import Progress
from agent.core.table import Row
from agent.database.database import Database
from agent.database.keys import is_named_like_a_key
from agent.database.rights import UNRESTRICTED
from agent.database.schema import ForeignKey, Table
from agent.history.facts import Link
from agent.history.learned import Join, name_of

_MAX_JOINS = 2000
_MAX_CHECKED = 200
_SECONDS = 10
_SAMPLE_ROWS = 1000
_LEAST_MATCHED = 0.9
_NO_COINCIDENCE_ROWS = 100
"""Three partners may each be in a region of their own, which does not make `region` their key."""


def joins_of(links: Counter[Link], database: Database, earlier: Collection[Join], progress: Progress) -> list[Join]:
    """The most used first. The keys among the `earlier` ones are in the schema by now, and are checked again."""
    tables = database.schema(UNRESTRICTED).by_id
    learned = {(join.table, join.key(database.name)) for join in earlier if join.kind == "key"}
    keys = {
        table.id: [key for key in table.foreign_keys if (name_of(table.id), key) not in learned]
        for table in tables.values()
    }
    found, checked = [], 0
    for link, count in sorted(links.items(), key=lambda item: (-item[1], item[0]))[:_MAX_JOINS]:
        if link.left not in tables or link.right not in tables:
            continue
        ways = list(_ways(link, tables[link.left], tables[link.right]))
        known = [way for way in ways if any(_pairs(key) == _pairs(way[1]) for key in keys[way[0].id])]
        proved = []
        # One query may be a slip, and a column that points to a table already points to no other.
        is_settled = count > 1 or all(one.lower() == other.lower() for one, other in link.columns)
        if not known and is_settled and checked < _MAX_CHECKED:
            progress("Checking joins", checked, min(len(links), _MAX_CHECKED))
            checked += 1
            free = (way for way in ways if all(set(key.columns) != set(way[1].columns) for key in keys[way[0].id]))
            proved = [(table, key) for table, key in free if _is_many_to_one(database, table, key, tables[key.target])]
        if len(proved) == 2:  # One-to-one. It can only lead from a column that is not its own table's key.
            proved = [(table, key) for table, key in proved if set(key.columns) != set(table.primary_key)]
        proved = proved if len(proved) == 1 else []
        table, key = (known or proved or ways)[0]
        keys[table.id] += [key] * len(proved)
        found.append(
            Join(
                table=name_of(table.id),
                columns=key.columns,
                target=name_of(key.target),
                target_columns=key.target_columns,
                queries=count,
                kind="known" if known else "key" if proved else "other",
            )
        )
    return found


def _ways(link: Link, left: Table, right: Table) -> Iterator[tuple[Table, ForeignKey]]:
    ours, theirs = zip(*link.columns, strict=True)
    yield left, ForeignKey(ours, right.id, theirs)
    yield right, ForeignKey(theirs, left.id, ours)


def _pairs(key: ForeignKey) -> object:
    return key.target, set(zip(key.columns, key.target_columns, strict=True))


def _is_many_to_one(database: Database, table: Table, key: ForeignKey, target: Table) -> bool:
    """The target's rows are unique, all of them, and nearly all of a sample of the table's rows find one."""
    ours, theirs = ([database.quote(name) for name in names] for names in (key.columns, key.target_columns))
    source, other = database.table_sql(table.id), database.table_sql(target.id)

    def filled(columns: list[str]) -> str:
        return " AND ".join(f"{name} IS NOT NULL" for name in columns)

    groups = f"SELECT count(*) AS n FROM {other} WHERE {filled(theirs)} GROUP BY {', '.join(theirs)}"
    unique = one_row(database, f"SELECT count(*), max(n) FROM ({groups}) g")
    if not unique or unique[1] != 1:
        return False
    is_declared = set(key.target_columns) in map(set, (target.primary_key, *target.unique))
    if not (
        is_declared or all(map(is_named_like_a_key, key.target_columns)) or int(str(unique[0])) >= _NO_COINCIDENCE_ROWS
    ):
        return False
    rows = exp.select(*ours, dialect=database.dialect).from_(source, dialect=database.dialect)
    rows = rows.where(filled(ours), dialect=database.dialect)
    on = " AND ".join(f"s.{one} = t.{another}" for one, another in zip(ours, theirs, strict=True))
    sample = rows.limit(_SAMPLE_ROWS).sql(database.dialect)
    counts = one_row(database, f"SELECT count(*), count(t.{theirs[0]}) FROM ({sample}) s LEFT JOIN {other} t ON {on}")
    sampled, matched = (int(str(cell)) for cell in counts or (0, 0))
    return sampled > 0 and matched >= _LEAST_MATCHED * sampled


def one_row(database: Database, sql: str) -> Row | None:
    """Of a query that Askrow wrote. None if it fails or is slow."""
    rows = database.probe(sql, UNRESTRICTED, seconds=_SECONDS)
    return rows[0] if rows else None
