"""Finds what became of tables and columns between two readings of a schema.

Where the engine gives them an identity that outlasts a rename, that settles it. Elsewhere names, order and types are
all there is, and in doubt every candidate counts.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from agent.core.caching import cached_property
from agent.core.files import digest
from agent.database.rules.memory import Cover
from agent.database.schema import ColumnId, Table, TableId, Target

_ALIKE = 0.5


def fingerprint(table: Table) -> str:
    return digest(table.id.schema, table.id.name, table.is_view, [column.name for column in table.columns])


def covers_of(targets: Iterable[Target], tables: Mapping[TableId, Table]) -> tuple[Cover, ...]:
    parts: dict[TableId, set[Target]] = defaultdict(set)
    for target in targets:
        parts[target.table if isinstance(target, ColumnId) else target].add(target)
    return tuple(
        Cover(
            schema_name=table.schema,
            name=table.name,
            identity=tables[table].identity,
            is_view=tables[table].is_view,
            columns=tuple((column.name, column.kind, column.identity) for column in tables[table].columns),
            whole=table in covered,
            covered=tuple(sorted(one.name for one in covered if isinstance(one, ColumnId))),
        )
        for table, covered in sorted(parts.items())
    )


class Migration:
    """From the schema whose tables had the fingerprints `before` to the one of `tables`."""

    def __init__(self, database: str, before: Collection[str], tables: Mapping[TableId, Table]) -> None:
        self._database = database
        self._before = set(before)
        self._tables = tables
        self._by_identity = {table.identity: table for table in tables.values() if table.identity}

    def follow(self, covers: Iterable[Cover], *, guess: bool = True) -> Iterator[tuple[Cover, Target, set[Target]]]:
        """Each covered thing: a cover of it alone, the name that it had, and what it may be now."""
        for cover in covers:
            old = TableId(self._database, cover.schema_name, cover.name)
            tables = self._tables_after(cover, self._tables.get(old), guess)
            if cover.whole:
                yield cover.model_copy(update={"covered": ()}), old, {table.id for table in tables}
            for name in cover.covered:
                now: set[Target] = {
                    ColumnId(table.id, new) for table in tables for new in _columns_after(cover, name, table, guess)
                }
                yield cover.model_copy(update={"whole": False, "covered": (name,)}), ColumnId(old, name), now

    @cached_property
    def _changed(self) -> dict[TableId, Table]:
        return {name: table for name, table in self._tables.items() if fingerprint(table) not in self._before}

    def _tables_after(self, cover: Cover, namesake: Table | None, guess: bool) -> list[Table]:
        same = self._by_identity.get(cover.identity)
        # A restored dump gives out identities anew, so one may fall to a table that has nothing to do with this one.
        if same and (same is namesake or same.id in self._changed or _has_same_columns(cover, same)):
            return [same]
        kept = [namesake] if namesake else []
        if not guess:
            return kept
        # A view that is traced is held to the rules of what it reads, so no view need stand for a table.
        others = [one for one in self._changed.values() if one is not namesake and one.is_view == cover.is_view]
        if namesake and namesake.is_view == cover.is_view:
            if cover.identity and _likeness(cover, namesake) >= _ALIKE:
                return kept  # It was built anew, as dbt does.
            least = max(_ALIKE, _likeness(cover, namesake))
            return kept + [one for one in others if _likeness(cover, one, by_names=True) >= least]
        alike = [one for one in others if _likeness(cover, one) >= _ALIKE]
        return kept + (alike if alike or cover.identity else others)


def _has_same_columns(cover: Cover, table: Table) -> bool:
    return [name for name, _, _ in cover.columns] == [column.name for column in table.columns]


def _likeness(cover: Cover, table: Table, *, by_names: bool = False) -> float:
    """The share of the old columns that the table has. The same types in the same order count as half."""
    names = {column.name for column in table.columns}
    shared = sum(name in names for name, _, _ in cover.columns) / max(1, len(cover.columns))
    same_kinds = [kind for _, kind, _ in cover.columns] == [column.kind for column in table.columns]
    return max(shared, _ALIKE if same_kinds and not by_names else 0)


def _columns_after(cover: Cover, name: str, table: Table, guess: bool) -> list[str]:
    old, new = [one for one, _, _ in cover.columns], [column.name for column in table.columns]
    place = old.index(name)
    _, kind, identity = cover.columns[place]
    same = [column.name for column in table.columns if column.identity == identity]
    if same and identity and cover.identity == table.identity:
        return same
    kept = [name] if name in new else []
    if not guess or (kept and identity):
        return kept
    # A rename leaves a column in its place, so names that have changed their order have changed their columns.
    order, new_order = [one for one in old if one in new], [one for one in new if one in old]
    shuffled = [one for one, other in zip(new_order, order, strict=True) if one != other]
    added = [one for one in new if one not in old]
    if not kept:
        return added + shuffled
    if name in shuffled:
        rivals = {*added, *shuffled}
    else:
        rank = new_order.index(name)
        start = new.index(new_order[rank - 1]) + 1 if rank else 0
        rivals = {*added} & {*new[start : max(place, new.index(name)) + 1]}
    return kept + [column.name for column in table.columns if column.name in rivals and column.kind == kind]
