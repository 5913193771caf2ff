"""Joins that add a figure's dimensions to its rows, and neither lose a row nor repeat one."""

import time
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

from sqlglot import exp

from agent.database.database import Database
from agent.database.repeats import ENFORCES_KEYS, has_repeats, is_stated_key
from agent.database.rights import UNRESTRICTED
from agent.database.schema import ForeignKey, Schema, TableId
from agent.metrics.dimensions import Dimension, Hop, identifier

_TRUSTED_SECONDS = 60
_probed: WeakKeyDictionary[Schema, dict[tuple[TableId, tuple[str, ...]], tuple[float, bool | None]]]
_probed = WeakKeyDictionary()


def hops_of(dimensions: Sequence[Dimension]) -> list[Hop]:
    return list(dict.fromkeys(hop for one in dimensions for hop in one.hops))


def joins_for(dimensions: Sequence[Dimension], database: Database) -> Iterator[exp.Join]:
    hops = hops_of(dimensions)

    def column(name: str, alias: str) -> exp.Column:
        return exp.Column(this=identifier(database, name), table=identifier(database, alias))

    for hop in hops:
        key, alias = hop.key, exp.TableAlias(this=identifier(database, hop.alias))
        target: exp.Expr
        if is_unique(key, database):
            parts = (identifier(database, part) for part in reversed(key.target.parts))
            target = exp.Table(**dict(zip(("this", "db", "catalog"), parts, strict=False)), alias=alias)
        else:
            used = [one.column for one in dimensions if one.alias == hop.alias]
            used += (name for later in hops if later.origin == hop.alias for name in later.key.columns)
            target = exp.Subquery(this=_once_each(key, used, database), alias=alias)
        pairs = zip(key.columns, key.target_columns, strict=True)
        on = exp.and_(*(column(theirs, hop.alias).eq(column(ours, hop.origin)) for ours, theirs in pairs))
        yield exp.Join(this=target, side="LEFT", on=on)


def is_unique(key: ForeignKey, database: Database) -> bool | None:
    """Whether it points to one row at most. Without a constraint only the rows can tell. None if they did not."""
    schema = database.schema(UNRESTRICTED)
    table = schema.by_id[key.target]
    is_stated = is_stated_key(table, key.target_columns)
    # A key from dbt is only somebody's word, and so is any key in a warehouse.
    is_enforced = database.dialect in ENFORCES_KEYS and not (table.is_view or database.settings.dbt_manifest)
    if is_stated and is_enforced:
        return True
    probed, name = _probed.setdefault(schema, {}), (key.target, key.target_columns)
    if name not in probed or time.monotonic() - probed[name][0] > _TRUSTED_SECONDS:
        repeats = has_repeats(database, *name)
        probed[name] = time.monotonic(), (is_stated or None) if repeats is None else not repeats
    return probed[name][1]


def _once_each(key: ForeignKey, used: Sequence[str], database: Database) -> exp.Expr:
    """One row for each key whose rows agree on the columns that are used, and none for the others."""
    keys = ", ".join(map(database.quote, key.target_columns))
    columns = ", ".join(map(database.quote, dict.fromkeys((*key.target_columns, *used))))
    grouped = f"SELECT {columns}, COUNT(*) OVER (PARTITION BY {keys}) AS versions_of_key"
    grouped += f" FROM {database.table_sql(key.target)} GROUP BY {columns}"
    return exp.maybe_parse(
        f"SELECT {columns} FROM ({grouped}) versions WHERE versions_of_key = 1", dialect=database.dialect
    )
