"""Tables written out for a model. Names are quoted as their engine needs, and stored text never leaves its line."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, lru_cache

from agent.database.cost.partitions import layout
from agent.database.databases import Databases
from agent.database.schema import Column, Table, TableId
from agent.retrieval.columns import Interest
from agent.retrieval.families import Family
from agent.retrieval.fields import LIST, fields_of
from agent.retrieval.nested import first_key
from agent.retrieval.outlines import Outline
from agent.retrieval.profiles import Profile
from agent.retrieval.profiling import ColumnProfile
from agent.retrieval.ranges import abridged
from agent.text.descriptions import condensed
from agent.text.terms import terms

_TABLE_COMMENT_CHARACTERS = 400
_COLUMN_COMMENT_CHARACTERS = 240
_BOILERPLATE_TABLES = 8
"""A comment that stands in this many tables says nothing about any of them."""
_KEY_TALK = re.compile(r"(?:(?:Primary|Foreign) key|Clustered index)[^.]*(?:\.\w+)*\.?\s*", re.IGNORECASE)
_SIZE = re.compile(r"\s*\(.*\)|(?<=STRUCT)<.*>| COLLATE .*| CHARACTER SET .*")
_FEW_CODES = 6
_REASON_CHARACTERS = 200
_FIELDS = 25
_BRIEF_FIELDS = 8


class TableRenderer:
    """A family is given as its merged table."""

    def __init__(
        self, databases: Databases, tables: Mapping[TableId, Table], families: Mapping[TableId, Family]
    ) -> None:
        self._databases = databases
        self._tables = tables
        self._families = families
        repeats = {member.id for family in families.values() for member in family.members} - families.keys()
        comments = Counter(
            each.comment for table in tables.values() if table.id not in repeats for each in table.columns
        )
        self._boilerplate = {comment for comment, count in comments.items() if count >= _BOILERPLATE_TABLES}
        self._full: dict[TableId, tuple[Profile, str]] = {}
        self._abridged = cache(self._abridge)
        self._briefly = cache(self._some_members)

    def name(self, table: TableId) -> str:
        return _one_line(self._databases[table.database].table_sql(table))

    def title(self, table: TableId, whole: bool = False) -> str:
        """The name, or those of all the family. With `whole`, even a long and irregular series is spelled out."""
        if table not in self._families:
            return self.name(table)
        return self._abridged(tuple(member.id for member in self._families[table].members), whole)

    def heading(self, table: Table, whole: bool = False) -> str:
        """The title, the standing and the comment."""
        size = f"{len(self._families[table.id].members):,} tables" if table.id in self._families else ""
        comment = condensed(table.comment, _TABLE_COMMENT_CHARACTERS)
        comment = "" if comment in table.deprecated else comment
        return self.title(table.id, whole) + _remark(size, _standing(table), _one_line(layout(table)), comment)

    def retired(self, table: Table) -> str:
        """A deprecated table, without its columns."""
        return self.title(table.id) + _remark(_standing(table))

    def full(self, table: Table, profile: Profile) -> str:
        """A line for each column."""
        kept = self._full.get(table.id)
        if kept is None or kept[0] is not profile:
            kept = self._full[table.id] = profile, self.part(table, profile, {each.name for each in table.columns})
        return kept[1]

    def part(
        self,
        table: Table,
        profile: Profile,
        shown: Collection[str],
        interest: Interest | None = None,
        named: Collection[str] = (),
    ) -> str:
        """Like `full`, for some of the columns. Any others of `named` are given by name alone.

        With an `interest`, long lists of fields and of members are cut.
        """
        family = self._families.get(table.id)
        lines = [f"{'VIEW' if table.is_view else 'TABLE'}{'S' * bool(family)} {self.heading(table, not interest)}"]
        for column in table.columns:
            if column.name in shown:
                fields = self._fields(table, column, interest, _FIELDS, typed=True)
                remark = _remark(
                    self._comment(table, column),
                    fields and f"fields {fields}",
                    "type varies by table" if family and column.name in family.retyped else "",
                    self._facts(table, column, profile.columns.get(column.name), bool(fields)),
                )
                lines.append(f" {self._column(table, column, typed=True)}{remark}")
        if len(table.primary_key) > 1:
            lines.append(f" PK ({self._names(table.id, table.primary_key)})")
        lines += [f" {key}" for key in self._compound_keys(table)]
        if also := [column.name for column in table.columns if column.name in named and column.name not in shown]:
            lines.append(f" -- also {self._names(table.id, also)}")
            shown = {*shown, *also}
        lines += [f" -- {line}" for line in self._differences(table, shown)]
        if left_out := sum(column.name not in shown for column in table.columns):
            lines.append(f" -- and {left_out} more columns")
        return "\n".join(lines)

    def outline(self, table: Table, shown: Collection[str], interest: Interest) -> Outline:
        """For one line: the names of columns and fields, and the keys."""
        uneven = self._families[table.id].holders if table.id in self._families else {}
        parts = {}
        for column in table.columns:
            if column.name in shown and column.name not in uneven:
                fields = self._fields(table, column, interest, _BRIEF_FIELDS, typed=False)
                inner = fields and f"{LIST * column.is_array}({fields})"
                inner += " (deprecated)" * _is_deprecated(column)
                parts[self._column(table, column, typed=False) + inner] = self._names(table.id, (column.name,))
        more = [f"and {len(table.columns) - len(shown)} more"] if len(shown) < len(table.columns) else []
        tail = (*self._compound_keys(table), *self._differences(table, shown), *more)
        remark = _remark(_standing(table), _one_line(layout(replace(table, clustered_by=()))))
        return Outline(table.id, self.title(table.id), shown, parts, tail, remark, not uneven)

    def _abridge(self, tables: tuple[TableId, ...], whole: bool) -> str:
        return abridged([self.name(table) for table in tables], whole=whole)

    def _some_members(self, some: tuple[TableId, ...], others: tuple[TableId, ...]) -> str:
        """Without the schema, where that tells none of the members apart."""
        if len({table.schema for table in (*some, *others)}) == 1:
            some = tuple(table._replace(schema="") for table in some)
        return self._abridged(some, False)

    def _differences(self, table: Table, shown: Collection[str]) -> Iterator[str]:
        """Which members have the columns that not all of them have."""
        family = self._families.get(table.id)
        columns = defaultdict(list)
        for name, holders in family.holders.items() if family else ():
            if name in shown:
                columns[holders].append(name)
        for holders, names in columns.items():
            having = set(holders)
            lacking = tuple(member.id for member in self._families[table.id].members if member.id not in having)
            ways = f"only in {self._briefly(holders, lacking)}", f"in all but {self._briefly(lacking, holders)}"
            yield f"{min(ways, key=len)}: {self._names(table.id, names)}"

    def _fields(self, table: Table, column: Column, interest: Interest | None, limit: int, typed: bool) -> str:
        fields = fields_of(column.type, self._databases[table.id.database].dialect)
        if not fields:
            return ""
        written = []
        for path, kind in interest.fields(fields, limit) if interest else fields:
            steps = (step if step == LIST else f".{self._names(table.id, (step,))}" for step in path)
            written.append("".join(steps).removeprefix(LIST).removeprefix(".") + f" {condensed(kind, 40)}" * typed)
        more = f", and {len(fields) - len(written)} more" if len(written) < len(fields) else ""
        return ", ".join(written) + more

    def _column(self, table: Table, column: Column, typed: bool) -> str:
        text = self._names(table.id, (column.name,))
        if typed:
            kind = _SIZE.sub("", column.type)
            text += f" {condensed(kind + '>' * (kind.count('<') - kind.count('>')), 40)}".rstrip()
            text += " PK" if table.primary_key == (column.name,) else ""
        for key in table.foreign_keys:
            if key.columns == (column.name,) and key.target in self._tables:
                target = "" if key.target_columns == key.columns else f".{self._names(key.target, key.target_columns)}"
                text += f" -> {self.name(key.target)}{target}{'' if key.declared else '?'}"
        return text

    def _compound_keys(self, table: Table) -> list[str]:
        return [
            f"({self._names(table.id, key.columns)}) -> "
            f"{self.name(key.target)}({self._names(key.target, key.target_columns)})"
            for key in table.foreign_keys
            if len(key.columns) > 1 and key.target in self._tables
        ]

    def _names(self, table: TableId, columns: Iterable[str]) -> str:
        return _one_line(", ".join(map(self._databases[table.database].quote, columns)))

    def _comment(self, table: Table, column: Column) -> str:
        """Empty if it only repeats the names and keys."""
        is_idle = column.comment in self._boilerplate and not _is_deprecated(column)
        return "" if is_idle else _telling(column.comment, table.id.name, column.name)

    def _facts(self, table: Table, column: Column, profile: ColumnProfile | None, has_fields: bool) -> str:
        if profile is None:
            return ""
        if table.id in self._families:  # Only the lead was read.
            profile = profile.model_copy(update={"complete": False})
        if profile.first:
            where = f" in {self.name(table.id)}" if table.id in self._families else ""
            return f"'{profile.first}' to '{profile.last}'{where}"
        if len(profile.values) > _FEW_CODES and any(key.columns == (column.name,) for key in table.foreign_keys):
            return ""  # The table that it points to has them, and what they mean.
        literal = self._databases[table.id.database].literal

        def listed(values: tuple[str | int, ...]) -> str:
            return ", ".join(literal(value) if isinstance(value, str) else str(value) for value in values)

        if column.is_array and (members := profile.paths.get("$[*]")) is not None:
            return listed(members) and f"{'members' if profile.complete else 'members include'} {listed(members)}"
        if column.is_map:  # It is read by key, and a JSON path would mislead.
            steps = ((*first_key(path), held) for path, held in profile.paths.items())
            keys = {literal(key): listed(held) if is_all else "" for key, is_all, held in steps if key}
            shown = ", ".join(f"{key} ({held})" if held else key for key, held in keys.items())
            return shown and f"keys include {shown}"
        if has_fields:
            verb = "has values" if profile.complete else "has values such as"
            return "; ".join(f"{path[1:]} {verb} {listed(held)}" for path, held in profile.paths.items() if held)
        if profile.paths:
            paths = ", ".join(f"{path} ({listed(held)})" if held else path for path, held in profile.paths.items())
            return f"{'JSON with' if profile.complete else 'JSON whose first rows have'} {paths}"
        values = listed(profile.values)
        return values and f"{'values' if profile.complete else 'values include'} {values}"


@lru_cache(maxsize=20_000)
def _telling(comment: str, table: str, column: str) -> str:
    comment = _KEY_TALK.sub("", comment[:20_000])
    names = f"{table} {column} identification number unique column"
    if not comment or (len(comment) < 1.5 * len(names) and set(terms(comment)) <= set(terms(names))):
        return ""
    return condensed(comment, _COLUMN_COMMENT_CHARACTERS).rstrip(".")


def _is_deprecated(column: Column) -> bool:
    return column.comment[:10].casefold() == "deprecated"


def _standing(table: Table) -> str:
    if table.deprecated:
        return f"DEPRECATED, use it only if asked for by name: {condensed(table.deprecated, _REASON_CHARACTERS)}"
    return "preferred" if table.preferred else ""


def _remark(*texts: str) -> str:
    return f" -- {'; '.join(filter(None, texts))}" if any(texts) else ""


def _one_line(text: str) -> str:
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)
