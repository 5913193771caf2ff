"""A reply as Block Kit. Text goes only into elements that Slack shows literally, so it cannot ping or link."""

import json
from collections.abc import Iterator, Sequence

from bot.presentation.grid import Grid
from bot.presentation.layout import Citation, Page, Section, pages
from bot.presentation.text import clip, length
from bot.slack.api import Json
from bot.slack.buttons import element, plain_text
from bot.slack.markup import escape, escape_within
from workers.chat import Reply

_MAX_BLOCKS = 50
_MAX_HOME_BLOCKS = 100
_MAX_COLUMNS = 20
_MAX_SIZE = 12_000
"""Slack's ceiling on a whole message is undocumented and near 13,000, so the JSON itself is held below it."""
_MAX_TABLE_CHARACTERS = 10_000
_MAX_SECTION = 3000
_MAX_TEXT = 3900
_WRAP_FROM = 30


def forms(reply: Reply) -> Iterator[Json]:
    """The `text` and `blocks` of a message: in full, then in the oldest kinds of block only, then as bare text."""
    mention = f"<@{reply.about}> " if reply.about else ""
    for rich in (True, False):
        for page in pages(reply, _MAX_COLUMNS):
            blocks = list(_blocks(page, rich))
            if _fits(blocks):
                yield {"text": mention + escape_within(page.summary, _MAX_TEXT), "blocks": blocks}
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
    cells = (cell["text"] for block in blocks if block["type"] == "table" for row in block["rows"] for cell in row)
    return (
        len(blocks) <= _MAX_BLOCKS
        and length(json.dumps(blocks, ensure_ascii=False)) <= _MAX_SIZE
        and sum(map(length, cells)) <= _MAX_TABLE_CHARACTERS
    )


def _blocks(page: Page, rich: bool, tables: bool = True) -> Iterator[Json]:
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
        blocks = list(_section(section, rich, native_table=rich and tables and section is native))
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


def _section(section: Section, rich: bool, native_table: bool) -> Iterator[Json]:
    if section.sentence:
        yield _paragraph(section.sentence)
    if section.notes:
        yield _paragraph(section.notes)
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


def _table(grid: Grid) -> Json:
    wrapped = [any(len(row[at]) > _WRAP_FROM for row in grid.rows) for at in range(len(grid.headings))]
    return {
        "type": "table",
        "column_settings": [
            {"align": "right" if right else "left", "is_wrapped": wrap}
            for right, wrap in zip(grid.right, wrapped, strict=True)
        ],
        "rows": [[{"type": "raw_text", "text": cell} for cell in row] for row in (grid.headings, *grid.rows)],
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
