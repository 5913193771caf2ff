"""A reply as Block Kit. Text goes only into elements that Slack shows literally, so it cannot ping or link."""

import json
from collections.abc import Iterator, Mapping, Sequence

from agent.core.question import SHOWN_ROWS
from bot.presentation.grid import Grid
from bot.presentation.layout import Citation, Page, Section, pages
from bot.presentation.text import clip, length, line
from bot.slack.api import Json
from bot.slack.buttons import element, plain_text
from bot.slack.charts import native_chart
from bot.slack.markup import escape, escape_within
from workers.chat import Reply

_MAX_BLOCKS = 50
_MAX_HOME_BLOCKS = 100
_MAX_COLUMNS = 20
_MAX_SIZE = 12_000
"""Slack's ceiling on a whole message is undocumented and near 13,000, so the JSON itself is held below it."""
_MAX_TABLE_CHARACTERS = 10_000
_MAX_SORTABLE_ROWS, _MAX_SORTABLE_CHARACTERS = 200, 20_000
_MAX_SECTION = 3000
_MAX_TEXT = 3900
_WRAP_FROM = 30


def forms(reply: Reply) -> Iterator[Json]:
    """The `text` and `blocks` of a message, ever simpler.

    In full, then with no charts and a table that cannot be sorted, then in the oldest kinds of block, then as text.
    """
    mention = f"<@{reply.about}> " if reply.about else ""
    parts = reply.answer.parts if reply.answer else ()
    charts = {position: chart for position in reply.charts if (chart := native_chart(parts[position]))}
    before: list[Json] = []
    for rich, sortable, drawn in ((True, _MAX_SORTABLE_ROWS, charts), (True, 0, {}), (False, 0, {})):
        for page in pages(reply, _MAX_COLUMNS, sortable):
            blocks = list(_blocks(page, rich, charts=drawn))
            if _fits(blocks):
                if blocks != before or not rich:
                    yield {"text": mention + escape_within(page.summary, _MAX_TEXT), "blocks": (before := blocks)}
                break
    for page in pages(reply, _MAX_COLUMNS):
        if length(escape(page.as_text())) <= _MAX_TEXT:
            break
    yield {"text": mention + escape_within(page.as_text(), _MAX_TEXT), "blocks": []}


def home_forms(replies: Sequence[Reply]) -> Iterator[list[Json]]:
    """The blocks of the Home tab, with a line between replies: in full, then in the oldest kinds of block only."""
    for rich in (True, False):
        shown: list[Json] = []
        for position, reply in enumerate(replies):
            sizes = (list(_blocks(page, rich, tables=False)) for page in pages(reply, _MAX_COLUMNS))
            blocks = [{"type": "divider"}] * bool(shown) + next(filter(_fits, sizes))
            if len(shown) + len(blocks) >= _MAX_HOME_BLOCKS:
                shown.append(_aside(f"{len(replies) - position} more did not fit on this page."))
                break
            shown += blocks
        yield shown


def _fits(blocks: list[Json]) -> bool:
    def characters(kind: str) -> int:
        rows = (row for block in blocks if block["type"] == kind for row in block["rows"])
        return sum(length(cell["text"]) for row in rows for cell in row)

    counted = [block for block in blocks if block["type"] not in ("data_table", "data_visualization")]
    return (
        len(blocks) <= _MAX_BLOCKS
        and length(json.dumps(counted, ensure_ascii=False)) <= _MAX_SIZE
        and characters("table") <= _MAX_TABLE_CHARACTERS
        and characters("data_table") <= _MAX_SORTABLE_CHARACTERS
    )


def _blocks(page: Page, rich: bool, tables: bool = True, charts: Mapping[int, Json] = {}) -> Iterator[Json]:
    if page.about and rich:
        words = [{"type": "text", "text": f" {page.text}"}] if page.text else []
        yield _rich_text("rich_text_section", [{"type": "user", "user_id": page.about}, *words])
    else:
        if page.about:
            yield {"type": "section", "text": _markup(f"<@{page.about}>")}
        if page.text:
            yield _paragraph(page.text)
    # Slack allows one table in a message and may move it to the bottom, so the last one gets it.
    native = next((section for section in reversed(page.sections) if section.grid), None)
    for position, section in enumerate(page.sections):
        if position and not section.continues:
            yield {"type": "divider"}
        blocks = list(
            _section(section, rich, native_table=rich and tables and section is native, chart=charts.get(position))
        )
        if section.opener and section.sentence:
            blocks[0]["accessory"] = element(section.opener, position)
        yield from blocks
    if page.code:
        yield _code(page.code, rich)
    if page.footnote:
        yield _aside(page.footnote)
    for first, buttons in ((0, page.choices), (len(page.choices), page.buttons)):
        if buttons:
            yield {"type": "actions", "elements": [element(button, at) for at, button in enumerate(buttons, first)]}


def _section(section: Section, rich: bool, native_table: bool, chart: Json | None) -> Iterator[Json]:
    if section.sentence:
        yield _paragraph(section.sentence)
    if section.notes:
        yield _paragraph(section.notes)
    if chart:
        yield chart
    if section.grid:
        yield _table(section.grid) if native_table else _code(section.grid.fixed_width(), rich)
    for picture in section.pictures if rich else ():
        yield {"type": "image", "image_url": picture.url, "alt_text": picture.title, "title": plain_text(picture.title)}
    if section.citations:
        sources = [piece for citation in section.citations for piece in _citation(citation)]
        for start in range(0, len(sources), 9):
            yield {"type": "context", "elements": [plain_text("Sources:"), *sources[start : start + 9]]}
    if section.quiet_line:
        yield _aside(section.quiet_line)
    if section.sql:
        yield _code(section.sql, rich)


def _citation(citation: Citation) -> Iterator[Json]:
    if not citation.linked:
        yield plain_text(citation.text)
        return
    yield _markup(f"<{escape(citation.source)}>")
    if citation.location:
        yield plain_text(citation.location)


def _sortable_table(grid: Grid, order: list[list[float] | None]) -> Json:
    def cell(text: str, numbers: list[float] | None, row: int) -> Json:
        return {"type": "raw_number", "text": text, "value": numbers[row]} if numbers else _raw_text(text)

    rows = [[cell(*each, at) for each in zip(row, order, strict=True)] for at, row in enumerate(grid.rows)]
    return {
        "type": "data_table",
        "caption": line(", ".join(grid.headings), 150),
        "page_size": min(len(rows), SHOWN_ROWS),
        "rows": [list(map(_raw_text, grid.headings)), *rows],
    }


def _raw_text(text: str) -> Json:
    return {"type": "raw_text", "text": text}


def _table(grid: Grid) -> Json:
    if grid.order:
        return _sortable_table(grid, grid.order)
    wrapped = [any(len(row[at]) > _WRAP_FROM for row in grid.rows) for at in range(len(grid.headings))]
    return {
        "type": "table",
        "column_settings": [
            {"align": "right" if right else "left", "is_wrapped": wrap}
            for right, wrap in zip(grid.right, wrapped, strict=True)
        ],
        "rows": [list(map(_raw_text, row)) for row in (grid.headings, *grid.rows)],
    }


def _paragraph(text: str) -> Json:
    return {"type": "section", "text": plain_text(text)}


def _aside(text: str) -> Json:
    return {"type": "context", "elements": [plain_text(text)]}


def _code(text: str, rich: bool) -> Json:
    if rich:
        return _rich_text("rich_text_preformatted", [{"type": "text", "text": text}])
    return _paragraph(clip(text, _MAX_SECTION))


def _rich_text(kind: str, elements: list[Json]) -> Json:
    return {"type": "rich_text", "elements": [{"type": kind, "elements": elements}]}


def _markup(text: str) -> Json:
    return {"type": "mrkdwn", "text": text, "verbatim": True}
