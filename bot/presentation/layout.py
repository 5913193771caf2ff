"""What a reply shows and in which order, at each of several sizes. A platform draws the largest that it can hold."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat

from agent.core.answer import Part, Picture
from agent.core.question import SHOWN_ROWS
from agent.text.inflection import counted
from bot.presentation.grid import Grid, extent, for_reading, grid_of, sortable_grid
from bot.presentation.report import as_line
from bot.presentation.text import clip, line
from workers.chat import Button, Reply

INLINE_SQL_CHARACTERS = 600
INLINE_SQL_LINES = 12
"""Longer SQL would bury the answer, so it is left to its button."""

_LABEL_CHARACTERS = 75
_WEB_ADDRESS = re.compile(r"https?://[A-Za-z0-9.:-]+(/[A-Za-z0-9._~:/?#=&%+,;-]*)?")


@dataclass(frozen=True)
class _Size:
    columns: int
    rows: int = SHOWN_ROWS
    sortable: int = 0
    """The most rows of a table that readers can sort and page through."""
    cell: int = 200
    sentence: int = 2900
    aside: int = 1500
    code: int = 10_000
    extras: int = 5
    """How many sources and pictures."""
    sql: bool = True
    parts: int = 12
    buttons: int = 25
    prefill: int = 3000


def _sizes(columns: int, sortable: int) -> Iterator[_Size]:
    """Each gives up a little more, starting with what a button can bring back."""
    size = _Size(columns)
    if sortable:
        yield replace(size, sortable=sortable)
    yield size
    yield (size := replace(size, cell=80))
    yield (size := replace(size, cell=40, columns=min(columns, 12)))
    yield (size := replace(size, rows=12))
    yield (size := replace(size, rows=8, columns=8, code=6000))
    yield (size := replace(size, rows=5, columns=6, sql=False, extras=3, aside=600))
    yield (size := replace(size, rows=3, columns=4, cell=24, sentence=1200, code=2500, extras=1, prefill=600))
    yield (size := replace(size, rows=0, sentence=500, aside=250, code=1000, extras=0, prefill=0))
    yield (size := replace(size, parts=4, buttons=8))
    yield replace(size, parts=2, buttons=4)


@dataclass(frozen=True)
class Citation:
    source: str
    location: str
    linked: bool
    """`source` is a plain web address. Shown as itself, it cannot be a disguised link."""

    @property
    def text(self) -> str:
        return f"{self.source}, {self.location}" if self.location else self.source


@dataclass(frozen=True)
class Section:
    """One part of an answer, in the order in which it is shown. Empty fields are left out."""

    sentence: str
    notes: str
    grid: Grid | None
    pictures: list[Picture]
    citations: list[Citation]
    quiet_line: str
    sql: str
    opener: Button | None = None
    """Stands beside the sentence."""
    continues: bool = False
    """It belongs with the section before it, so no line parts them."""


@dataclass(frozen=True)
class Page:
    about: str
    text: str
    sections: list[Section]
    code: str
    footnote: str
    choices: list[Button]
    buttons: list[Button]

    @property
    def summary(self) -> str:
        """For notifications and screen readers."""
        sentences = (section.sentence for section in self.sections)
        return "\n".join(filter(None, [self.text, *sentences])) or self.code or "…"

    def as_text(self) -> str:
        """All of it as plain text: the last resort, when a platform rejects everything richer."""
        pieces = [self.text]
        for section in self.sections:
            pieces += [section.sentence, section.notes, section.grid.fixed_width() if section.grid else ""]
            pieces += [*(f"Source: {citation.text}" for citation in section.citations), section.quiet_line, section.sql]
        pieces += [self.code, self.footnote, *(f"• {choice.label}" for choice in self.choices)]
        return "\n".join(filter(None, pieces)) or "…"


def pages(reply: Reply, columns: int, sortable: int = 0) -> Iterator[Page]:
    """The reply at ever smaller sizes, with tables of at most `columns`. The last fits any platform.

    Its last table can be sorted if it has at most `sortable` rows.
    """
    parts = reply.answer.parts if reply.answer else ()
    for size in _sizes(columns, sortable):
        last = next((part for part in reversed(parts[: size.parts]) if _has_grid(part)), None)
        yield Page(
            about=reply.about,
            text=clip(reply.text, size.sentence),
            sections=(
                _report(parts[: size.parts], reply.openers, size)
                if reply.answer and reply.answer.evidence
                else [_section(part, size, may_sort=part is last) for part in parts[: size.parts]]
            ),
            code=clip(reply.code, size.code),
            footnote=_footnote(len(parts) - size.parts, reply.choices[: size.buttons], size.aside),
            choices=[_button(choice, size) for choice in reply.choices[: size.buttons]],
            buttons=[_button(button, size) for button in reply.buttons[: size.buttons]],
        )


def _footnote(parts_left_out: int, choices: tuple[Button, ...], limit: int) -> str:
    """What did not fit in its place. Choices that differ only near their ends must still be told apart."""
    lines = [f"• {choice.label}" for choice in choices if len(choice.label) > _LABEL_CHARACTERS]
    if parts_left_out > 0:
        lines.insert(0, f"{counted(parts_left_out, 'more answer')} did not fit. Ask fewer things at once.")
    return clip("\n".join(lines), limit)


def _button(button: Button, size: _Size) -> Button:
    # Half a query is worse than an empty box.
    prefill = button.prefill if len(button.prefill) <= size.prefill else ""
    label = line(button.label, _LABEL_CHARACTERS) or "…"
    return button.model_copy(
        update={"label": label, "asks": line(button.asks, 150), "prefill": clip(prefill, 2 * size.prefill + 1)}
    )


def _has_grid(part: Part) -> bool:
    return bool(part.table and part.table.rows and not part.told)


def _grid(part: Part, size: _Size, may_sort: bool) -> Grid | None:
    if not ((table := for_reading(part)) and _has_grid(part)):
        return None
    whole = sortable_grid(table, size.sortable, size.columns, size.cell) if may_sort else None
    return whole or grid_of(table, size.rows, size.columns, size.cell)


def _section(part: Part, size: _Size, may_sort: bool = False) -> Section:
    grid = _grid(part, size, may_sort)
    sql = part.query.readable_sql.strip() if part.query and size.sql else ""
    sql = "" if sql in part.text else sql
    short = len(sql) <= INLINE_SQL_CHARACTERS and sql.count("\n") < INLINE_SQL_LINES
    pictures = [picture for picture in part.pictures if picture.url.startswith("https:") and _is_address(picture.url)]
    return Section(
        sentence=clip(part.text, size.sentence),
        notes=clip("\n".join(part.notes), size.aside),
        grid=grid,
        pictures=[Picture(url=shown.url, title=line(shown.title, 150) or "…") for shown in pictures[: size.extras]],
        citations=[
            Citation(line(cited.source, 500) or "…", line(cited.location, 100), _is_address(cited.source))
            for cited in part.sources[: size.extras]
        ],
        quiet_line=_quiet_line(part, grid, size.aside),
        sql=clip(sql, 2 * INLINE_SQL_CHARACTERS) if short else "",
    )


def _report(parts: Sequence[Part], openers: Sequence[Button | None], size: _Size) -> list[Section]:
    """Of an investigation: a line for each part, and then what holds for them all. Rows and SQL are a press away."""
    nothing = Section("", "", None, [], [], "", "", continues=True)
    lines = [
        replace(nothing, sentence=clip(as_line(part), size.sentence), opener=opener and _button(opener, size))
        for part, opener in zip(parts, chain(openers, repeat(None)), strict=False)
    ]
    lead = next((part for part in parts if part.tables or part.notes), parts[0])
    about_all = _section(lead.model_copy(update={"text": "", "table": None, "query": None}), size)
    return [*lines, replace(about_all, continues=True)]


def _is_address(text: str) -> bool:
    return len(text) <= 500 and _WEB_ADDRESS.fullmatch(text) is not None


def _quiet_line(part: Part, grid: Grid | None, limit: int) -> str:
    """How the answer came about. Each fact is cut by itself, so that a long filter cannot push out the row count."""
    meant: dict[str, dict[str, None]] = {}
    for repair in part.repairs:
        meant.setdefault(repair.mention, {})[repair.value] = None
    repairs = [f"“{mention}” as {' and '.join(values)}" for mention, values in meant.items()]
    facts = [
        f"✓ Verified query: {part.query.verified}" if part.query and part.query.verified else "",
        f"Read {', '.join(repairs)}" if repairs else "",
        f"From {', '.join(part.tables)}" if part.tables else "",
        f"Where {', '.join(part.filters)}" if part.filters else "",
    ]
    facts = [line(fact, limit // 4) for fact in facts]
    if table := for_reading(part):
        facts.append(extent(table, grid))
    if part.seconds > 0:
        facts.append(f"{part.seconds:.1f} s" if part.seconds >= 1 else f"{max(1, round(part.seconds * 1000))} ms")
    return " · ".join(filter(None, facts))
