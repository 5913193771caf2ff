"""Takes out of a past query, and out of its title, whatever could be about one person. In doubt, a value goes."""

import calendar
import re
from collections.abc import Callable, Collection, Iterator

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from agent.core.caching import cached_property
from agent.database.checked import CheckedQuery
from agent.database.guard.lexing import TEXT_TOKENS
from agent.database.schema import ColumnId, Schema
from agent.history.statements import BLANK
from agent.masking.sql import compared_columns
from agent.pii.patterns import find_patterns
from agent.pii.personal import PersonalColumns
from agent.sql.splice import Edit, splice
from agent.text.inflection import singular
from agent.text.initials import words_with_initials
from agent.text.lexicon import commonness, is_country, is_given_name, usage
from agent.text.words import WORD, words

DATE = re.compile(r"\d{4}-\d\d(?:-\d\d)?(?:[ T][\d:.+Z-]+)?")

_CALENDAR = frozenset(name.lower() for name in (*calendar.month_name, *calendar.day_name))
_FORMAT = re.compile(r"(?i)(?:%[a-z]|yy|mm|dd|hh24|mi|ss|iw|mon|[qw]|[-/:. \"])+|utc|unixepoch|localtime")
_LITERALS = (exp.Literal, exp.National, exp.RawString, exp.ByteString)
_MAX_LENGTH = 60
_MAX_TITLE = 120


class Anonymiser:
    """It goes by columns and word lists, and not by the names that are stored: a log also names those who have left."""

    def __init__(
        self, schema: Schema, personal: PersonalColumns, listed: Callable[[ColumnId], Collection[str]]
    ) -> None:
        """`listed` gives all that a column of few values holds, unless it is personal."""
        self._schema, self._personal, self._listed = schema, personal, listed

    def sql(self, query: CheckedQuery) -> tuple[str, set[str]]:
        """The text, and the words of the values that were taken out."""
        nodes = {node.meta["start"]: node for node in query.tree.find_all(*_LITERALS) if "start" in node.meta}
        edits, removed = [], set[str]()
        for token in sqlglot.tokenize(query.sql, read=query.dialect):
            node = nodes.get(token.start)
            if node is None and token.token_type not in (*TEXT_TOKENS, TokenType.NUMBER):
                continue
            columns = compared_columns(node, query) if node else []
            is_number = token.token_type is TokenType.NUMBER
            if (
                self._is_private_number(token.text, node, columns)
                if is_number
                else self._is_private(token.text, columns)
            ):
                edits.append(Edit(token.start, token.end + 1, BLANK))
                removed.update(word for word in words(token.text) if len(word) > 2 and not self._is_in_schema(word))
        return splice(query.sql, (*edits, *self._aliases(query, removed))), removed

    def title(self, text: str, removed: Collection[str]) -> str:
        """Empty if little would be left of it."""
        text = " ".join(text.replace("_", " ").split())[: 4 * _MAX_TITLE]
        if re.match(r"(?i)(?:select|from|where|and|author|by|created by|owner)\b.*[:=*]", text):
            return ""  # SQL that was commented out, or a file's heading.
        for span in sorted(find_patterns(text), reverse=True):
            text = text[: span.start] + "…".ljust(span.end - span.start) + text[span.end :]
        text = re.sub(r"@\w[\w.]*", "…", text)
        text = WORD.sub(lambda word: "…" if word[0].lower() in removed or self._may_name(word[0]) else word[0], text)
        text = re.sub(r"…(?:\W*…|['’]s\b)*", "…", " ".join(text.split()))
        return text[:_MAX_TITLE] if len(WORD.findall(text)) > 2 * text.count("…") else ""

    def _is_private(self, text: str, columns: list[ColumnId]) -> bool:
        if not WORD.search(text):
            return False
        if any(map(self._personal.kind, columns)) or len(text) > _MAX_LENGTH or any(find_patterns(text)):
            return True
        if DATE.fullmatch(text) or _FORMAT.fullmatch(text):
            return False
        if any(map(self._names_a_person, columns)):
            return True
        return any(map(self._may_name, WORD.findall(text))) and not any(text in self._listed(one) for one in columns)

    def _is_private_number(self, text: str, node: exp.Expr | None, columns: list[ColumnId]) -> bool:
        if text == "0" or (node and isinstance(node.parent, exp.Ordered | exp.Group | exp.Limit)):
            return False
        if any(map(self._personal.kind, columns)) or any(find_patterns(text)):
            return True
        place = node.parent if node else None
        while isinstance(place, exp.Cast | exp.Paren | exp.Neg):
            place = place.parent
        picks_a_row = isinstance(place, exp.EQ | exp.NEQ | exp.In | exp.Tuple | exp.Array | exp.If)
        is_long = len(text) > 3 and text.isdigit() and not re.fullmatch(r"(?:19|20)\d\d", text)
        return picks_a_row and (is_long or any(map(self._names_a_person, columns)))

    def _names_a_person(self, column: ColumnId) -> bool:
        """Whether it is, or points to, the key of a table with personal columns."""
        table = self._schema.by_id.get(column.table)
        if table is None:
            return True
        targets = [self._schema.by_id[key.target] for key in table.foreign_keys if column.name in key.columns]
        if not targets and (column.name in table.primary_key or words(column.name)[-1:] == ["id"]):
            targets = [table]
        return any(self._personal.kind(ColumnId(one.id, each.name)) for one in targets for each in one.columns)

    def _aliases(self, query: CheckedQuery, removed: Collection[str]) -> Iterator[Edit]:
        """As in `sum(CASE WHEN rep = 'Maria' THEN amount END) AS maria`."""
        renamed: dict[str, str] = {}
        for node in query.tree.find_all(exp.Identifier):
            own = (word for word in words(node.name) if len(word) > 3 or word in removed)
            if "start" in node.meta and any(
                word in removed or (commonness(word) > 0 and self._may_name(word)) for word in own
            ):
                name = renamed.setdefault(node.name.lower(), f"alias_{len(renamed) + 1}")
                yield Edit(node.meta["start"], node.meta["end"] + 1, name)

    def _may_name(self, typed: str) -> bool:
        word = typed.lower()
        if word.isdigit():
            return len(word) > 4
        if len(word) == 1 and word.isascii():
            return False
        if self._is_in_schema(word) or word in _CALENDAR or is_country(word):
            return False
        common, used = commonness(word), usage(word)
        if not used:
            is_code = len(word) <= 4 and typed.isupper() and (len(word) == 2 or not common)
            return not is_code and words_with_initials(word) == [word]
        if typed[0].isupper():
            return common > (0.3 if is_given_name(word) else 0.45 if used > 2000 else 0)
        return common > 0.45 and used < 70_000

    def _is_in_schema(self, word: str) -> bool:
        return singular(word) in self._vocabulary

    @cached_property
    def _vocabulary(self) -> frozenset[str]:
        tables = self._schema.tables
        names = {name for table in tables for name in (*table.id[1:], *(column.name for column in table.columns))}
        return frozenset(singular(word) for name in names for word in (name.lower(), *words(name)))
