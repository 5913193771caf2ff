"""Takes personal values out of text, cells, SQL and errors, and puts them back."""

import json
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from datetime import timedelta
from functools import cache

from agent.core.caching import cached_property
from agent.core.errors import AskrowError, QueryFailed
from agent.core.table import Cell, Heading, ResultTable
from agent.database.checked import CheckedQuery
from agent.entities.outcomes import Linking, Mention
from agent.llm.prompt import Masked
from agent.masking.database_errors import without_values
from agent.masking.names import NameFinder, Recogniser
from agent.masking.placeholders import Placeholders
from agent.masking.prose import MaskedText, PersonalWords, personal_spans, tagged
from agent.masking.sql import mask_literals, mask_restored, only_compares, restore_sql
from agent.masking.wording import Wording
from agent.pii.detection import kind_by_name
from agent.pii.patterns import Span, find_patterns
from agent.pii.personal import PersonalColumns
from agent.text.durations import in_words
from agent.text.formats import plain
from agent.text.lexicon import usage
from agent.text.words import WORD

_MAX_CELL_LENGTH = 200
_LONG_NUMBER = 10**8
_LIKE_A_NAME = re.compile(r"[^\W\d_][\w'’.-]*(?:,? [^\W\d_][\w'’.-]*){0,3}")
_FIGURE = re.compile(r"[\d\W]*|\d{4}-\d\d-\d\d[T ][\d:.+Z-]+")
_YEAR = re.compile(r"(?:19|20)\d\d")


def _text(cell: Cell) -> str:
    value = in_words(cell) if isinstance(cell, timedelta) else plain(cell)
    return value if isinstance(value, str) else "NULL" if cell is None else json.dumps(value, ensure_ascii=False)


def _kind_by_look(cell: Cell) -> str:
    return "name" if isinstance(cell, str) and cell[:1].isupper() and _LIKE_A_NAME.fullmatch(cell) else "value"


class Masker:
    """With `masking` off, values pass as they are."""

    def __init__(
        self,
        personal: PersonalColumns,
        masking: bool,
        recognise: Recogniser,
        placeholders: Mapping[str, str],
        personal_words: PersonalWords,
        secret: str = "",
        terms: frozenset[str] = frozenset(),
    ) -> None:
        """`terms` are the company's own words, in lower case. They are as ordinary as the names of its columns."""
        self.masking = masking
        self._terms = terms
        self._personal = personal
        self._personal_words = personal_words
        self._placeholders = Placeholders(placeholders, self._in_schema, secret)
        self._restored_literals: set[str] = set()
        self._wording = Wording(self._in_schema)
        self._names = NameFinder(personal, recognise, self._wording)

    @property
    def placeholders(self) -> dict[str, str]:
        """Each placeholder so far and its text, to keep with the thread."""
        return dict(self._placeholders.texts)

    def know(self, text: str, linking: Linking) -> None:
        """Spares a search for the names in a text. They must have been looked for among all stored values."""
        self._names.know(text, linking)

    def mask(self, text: str) -> Masked:
        """For text that people wrote. Replaces names, patterns, and values that have a placeholder already."""
        if not self.masking:
            return Masked(text)
        known = (span for span in self._placeholders.find(text) if self._is_meant(text, span))
        return Masked(self._placeholders.replace(text, [*find_patterns(text), *self._names.find(text), *known]))

    def remask(self, text: str) -> Masked:
        """For text that has been through `unmask`, or was taken out of a sentence: there even "May" is a name."""
        if not self.masking:
            return Masked(text)
        return Masked(
            self._placeholders.replace(text, [*find_patterns(text), *self._names.find(text), *self._echoes(text)])
        )

    def mask_reply(self, text: str, shown: str = "") -> Masked:
        """For the words of an answer whose cells were masked first, so that a figure in them is no personal one.

        They hold a stored name only by mishap, so none is guessed at, and neither "May" nor what stands in `shown` is
        taken for one.
        """
        put_back = self._placeholders.put_back

        def is_personal(span: Span) -> bool:
            value = text[span.start : span.end]
            return (
                value in put_back
                or value[0].lower() + value[1:] in put_back
                or (not _FIGURE.fullmatch(value) and self._is_meant(text, span))
            )

        def is_a_name(value: str) -> bool:
            is_ordinary = " " not in value and self._wording.is_ordinary(value)
            return not (is_ordinary or re.search(rf"(?<!\w){re.escape(value)}(?!\w)", shown))

        names = (span for span in self._names.find(text, guess=False) if is_a_name(text[span.start : span.end]))
        known = filter(is_personal, self._placeholders.find(text))
        return Masked(self._placeholders.replace(text, [*find_patterns(text), *names, *known]))

    def mask_restored(self, sql: str) -> Masked:
        """Replaces the literals that have a placeholder, however short they are."""
        return Masked(mask_restored(sql, self._placeholders))

    def placeholder_of(self, cell: Cell) -> str | None:
        return self._placeholders.known(_text(cell))

    def withhold(self, value: str, kind: str = "value") -> None:
        """Have `mask_reply` replace a stored value that code has put into words, however ordinary it looks."""
        self._placeholders.restore(self._placeholders.of_stored(value, kind) if value.strip() else "")

    def tellable(self, text: str, mentions: Sequence[Mention]) -> tuple[Mention, ...]:
        """The mentions of `text` to tell a model about, each to be written with `remask`."""
        if not self.masking:
            return tuple(mentions)
        self.mask(text)
        return tuple(self._names.tellable(text, mentions))

    def scrub(self, text: str) -> Masked:
        """For text made of a schema, of settings or of what a model wrote, and the last defence for a whole prompt.

        Replaces patterns, and known values that cannot be anything else.
        """
        if not self.masking:
            return Masked(text)
        known = (span for span in self._placeholders.find(text) if self._is_distinctive(text[span.start : span.end]))
        return Masked(self._placeholders.replace(text, [*find_patterns(text), *known]))

    def mask_value(self, cell: Cell, kind: str = "value") -> Masked:
        text = _text(cell)
        if not self.masking or cell is None or not text.strip():
            return Masked(text)
        if len(text) > _MAX_CELL_LENGTH:
            return Masked("(long value)")  # No query needs it back, and a placeholder would keep it in the thread.
        return Masked(self._placeholders.of_stored(text, kind))

    def mask_texts(self, texts: Sequence[str], *, excerpts: bool = False) -> list[MaskedText]:
        """For stored free text. Its personal details become tags such as [name], which the thread need not keep.

        `excerpts` have lost the words around them, which tell "May" the month from "May" the person.
        """
        if not self.masking or not texts:
            return [tagged(text, ()) for text in texts]
        stored = self._personal_words(texts)
        masked = []
        for text in texts:
            known = (span for span in self._placeholders.find(text) if self._is_meant(text, span))
            masked.append(tagged(text, [*personal_spans(text, stored, self._wording, excerpts), *known]))
        return masked

    def mask_table(self, table: ResultTable) -> list[list[Masked]]:
        """The rows as text. Cells that are not personal are cut short, and lose any personal value inside them."""
        rows = self._personal_cells(table)
        # Second, so that a note which repeats a name from another column loses it too.
        return [
            [self._open_cell(cell) if masked is None else masked for cell, masked in zip(cells, row, strict=True)]
            for cells, row in zip(table.rows, rows, strict=True)
        ]

    def without_personal(self, table: ResultTable, totals: Container[int] = ()) -> ResultTable:
        """The same table with placeholders in it, for a program. Other cells keep their types and their length."""
        scrub = cache(self.scrub)

        def kept(cell: Cell, is_total: bool) -> Cell:
            may_hold_one = isinstance(cell, str | list | dict) or (
                isinstance(cell, int) and abs(cell) >= _LONG_NUMBER and not is_total
            )
            return scrub(text) if may_hold_one and scrub(text := _text(cell)) != text else cell

        rows = tuple(
            tuple(
                kept(cell, at in totals) if masked is None or cell is None else masked
                for at, (cell, masked) in enumerate(zip(cells, row, strict=True))
            )
            for cells, row in zip(table.rows, self._personal_cells(table), strict=True)
        )
        # A column that has no alias is named by its expression, with the real values in it.
        names = (self.scrub(each if WORD.fullmatch(each) else self.mask_restored(each)) for each in table.names)
        headings = tuple(
            Heading(name=name, personal=False) if each.personal else each.model_copy(update={"name": name})
            for each, name in zip(table.headings, names, strict=True)
        )
        return ResultTable(headings=headings, rows=rows, truncated=table.truncated)

    def _personal_cells(self, table: ResultTable) -> list[list[Masked | None]]:
        kinds = [kind_by_name(heading.name) for heading in table.headings]
        texts = [_text(row[at]) for at, heading in enumerate(table.headings) if heading.prose for row in table.rows]
        prose = {each.original: each.masked for each in self.mask_texts(texts, excerpts=True)}

        def personal(cell: Cell, heading: Heading, kind: str | None) -> Masked:
            return prose[_text(cell)] if heading.prose else self.mask_value(cell, kind or _kind_by_look(cell))

        return [
            [
                personal(cell, heading, kind) if heading.personal else None
                for cell, heading, kind in zip(row, table.headings, kinds, strict=True)
            ]
            for row in table.rows
        ]

    def mask_sql(self, query: CheckedQuery, *, own: bool = False) -> Masked:
        """`own` if it goes back to whoever had it written. A city there is then not taken for somebody's name."""
        if not self.masking:
            return Masked(query.sql)
        return self.scrub(mask_literals(query, self._personal, self._placeholders, self.scrub if own else self.mask))

    def mask_error(self, error: AskrowError, query: CheckedQuery | None) -> Masked:
        message = str(error)
        if not self.masking:
            return Masked(message)
        if isinstance(error, QueryFailed):
            seen = self.mask_sql(query) if query else ""
            message = self._placeholders.replace(message, self._echoes(message))
            return Masked(without_values(message, " ".join([seen, *self._placeholders.texts]), self._in_schema))
        # Askrow's own messages hold no stored value, but may echo SQL with the real values put back.
        return Masked(self._placeholders.replace(message, [*self._echoes(message), *find_patterns(message)]))

    def unmask(self, text: str) -> str:
        return self._placeholders.restore(text)

    def unmask_sql(self, sql: str, dialect: str) -> str:
        return (
            restore_sql(sql, dialect, self._placeholders, self._restored_literals) if self._placeholders.texts else sql
        )

    def could_unmask(self, query: CheckedQuery) -> bool:
        """Whether it uses the value behind a placeholder in a way that could bring that value into its result."""
        return bool(self._restored_literals) and not only_compares(query, self._restored_literals)

    @cached_property
    def _vocabularies(self) -> list[frozenset[str]]:
        return [*self._personal.vocabularies(), self._terms]

    def _in_schema(self, word: str) -> bool:
        return any(word.casefold() in vocabulary for vocabulary in self._vocabularies)

    def _is_distinctive(self, value: str) -> bool:
        """Whether finding it in other text means that it is that value. Not so for "May", "M", 2500 or a date."""
        if usage(value.lower()) and not self._placeholders.known(value):
            return False  # Somebody is called Cook, and this is "cook".
        return len(value) > 2 and not _FIGURE.fullmatch(value) and not self._wording.is_ordinary(value)

    def _is_meant(self, text: str, span: Span) -> bool:
        """Whether someone who typed a known value here meant that value."""
        typed = text[span.start : span.end]
        if _FIGURE.fullmatch(typed):
            return len(typed) > 3 and not _YEAR.fullmatch(typed)
        return self._is_distinctive(typed) or (
            span.kind == "name" and len(typed) > 1 and self._wording.names_a_person(text, span.start, span.end)
        )

    def _echoes(self, text: str) -> Iterator[Span]:
        for span in self._placeholders.find(text):
            value = text[span.start : span.end]
            if (len(value) > 1 and self._placeholders.known(value)) or self._is_distinctive(value):
                yield span

    def _open_cell(self, cell: Cell) -> Masked:
        text = self.scrub(_text(cell)) if isinstance(cell, str | list | dict) else _text(cell)
        return Masked(text if len(text) <= _MAX_CELL_LENGTH else text[:_MAX_CELL_LENGTH] + "…")
