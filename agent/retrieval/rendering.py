"""Tables written out for a model. Names are quoted as their engine needs, and stored text never leaves its line."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from agent.database.databases import Databases
from agent.database.schema import Column, Table, TableId
from agent.retrieval.profiles import Profile
from agent.retrieval.profiling import ColumnProfile
from agent.text.descriptions import condensed
from agent.text.terms import terms

_TABLE_COMMENT_CHARACTERS = 400
_COLUMN_COMMENT_CHARACTERS = 240
_BOILERPLATE_TABLES = 8
"""A comment that stands in this many tables says nothing about any of them."""
_KEY_TALK = re.compile(r"(?:(?:Primary|Foreign) key|Clustered index)[^.]*(?:\.\w+)*\.?\s*", re.IGNORECASE)
_SIZE = re.compile(r"\s*\(.*\)| COLLATE .*| CHARACTER SET .*")
_FEW_CODES = 6


def estimate_tokens(text: str) -> int:
    """On the high side for common tokenisers, which cut schemas finer than prose."""
    return len(text.encode()) // 3 + 1


class TableRenderer:
    def __init__(self, databases: Databases, tables: Mapping[TableId, Table]) -> None:
        self._databases = databases
        self._tables = tables
        comments = Counter(column.comment for table in tables.values() for column in table.columns)
        self._boilerplate = {comment for comment, count in comments.items() if count >= _BOILERPLATE_TABLES}
        self._full: dict[TableId, tuple[Profile, str]] = {}

    def name(self, table: TableId) -> str:
        return _one_line(self._databases[table.database].table_sql(table))

    def heading(self, table: Table) -> str:
        """The name and the comment."""
        return self.name(table.id) + _remark(condensed(table.comment, _TABLE_COMMENT_CHARACTERS))

    def full(self, table: Table, profile: Profile) -> str:
        """A line for each column."""
        kept = self._full.get(table.id)
        if kept is None or kept[0] is not profile:
            kept = self._full[table.id] = profile, self.part(table, profile, {each.name for each in table.columns})
        return kept[1]

    def part(self, table: Table, profile: Profile, shown: Collection[str]) -> str:
        """Like `full`, for some of the columns."""
        lines = [f"{'VIEW' if table.is_view else 'TABLE'} {self.heading(table)}"]
        for column in table.columns:
            if column.name in shown:
                facts = self._facts(table, column, profile.columns.get(column.name))
                remark = "; ".join(filter(None, (self._comment(table, column), facts)))
                lines.append(f" {self._column(table, column, typed=True)}{_remark(remark)}")
        if len(table.primary_key) > 1:
            lines.append(f" PK ({self._names(table.id, table.primary_key)})")
        lines += [f" {key}" for key in self._compound_keys(table)]
        if left_out := sum(column.name not in shown for column in table.columns):
            lines.append(f" -- and {left_out} more columns")
        return "\n".join(lines)

    def brief(self, table: Table, shown: Collection[str]) -> str:
        """One line: the names of columns, and the keys."""
        parts = [self._column(table, column, typed=False) for column in table.columns if column.name in shown]
        more = [f"and {len(table.columns) - len(parts)} more"] if len(parts) < len(table.columns) else []
        return f"{self.name(table.id)}({', '.join(parts + self._compound_keys(table) + more)})"

    def _column(self, table: Table, column: Column, typed: bool) -> str:
        text = self._names(table.id, (column.name,))
        if typed:
            text += f" {condensed(_SIZE.sub('', column.type), 40)}".rstrip()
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

    def _names(self, table: TableId, columns: tuple[str, ...]) -> str:
        return _one_line(", ".join(map(self._databases[table.database].quote, columns)))

    def _comment(self, table: Table, column: Column) -> str:
        """Empty if it only repeats the names and keys."""
        comment = "" if column.comment in self._boilerplate else _KEY_TALK.sub("", column.comment[:20_000])
        if set(terms(comment)) <= set(terms(f"{table.id.name} {column.name} identification number unique column")):
            return ""
        return condensed(comment, _COLUMN_COMMENT_CHARACTERS).rstrip(".")

    def _facts(self, table: Table, column: Column, profile: ColumnProfile | None) -> str:
        if profile is None:
            return ""
        if profile.first:
            return f"'{profile.first}' to '{profile.last}'"
        if len(profile.values) > _FEW_CODES and any(key.columns == (column.name,) for key in table.foreign_keys):
            return ""  # The table that it points to has them, and what they mean.
        literal = self._databases[table.id.database].literal

        def listed(values: tuple[str | int, ...]) -> str:
            return ", ".join(literal(value) if isinstance(value, str) else str(value) for value in values)

        if column.is_array and (members := profile.paths.get("$[*]")) is not None:
            return listed(members) and f"{'members' if profile.complete else 'members include'} {listed(members)}"
        if profile.paths:
            paths = ", ".join(f"{path} ({listed(held)})" if held else path for path, held in profile.paths.items())
            return f"{'JSON with' if profile.complete else 'JSON whose first rows have'} {paths}"
        values = listed(profile.values)
        return values and f"{'values' if profile.complete else 'values include'} {values}"


def _remark(text: str) -> str:
    return f" -- {text}" if text else ""


def _one_line(text: str) -> str:
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)
