"""A reply as an Adaptive Card. Text goes only into text runs, which Teams does not read as Markdown."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from bot.presentation.attachments import Attachment
from bot.presentation.grid import Grid
from bot.presentation.layout import Citation, Page, Section, pages
from bot.presentation.text import length, line, width
from workers.chat import Button, Reply

Json: TypeAlias = dict[str, Any]

_MAX_SIZE = 39_000
"""In UTF-16 units, of two bytes each. Teams takes about 100 KB, and advises staying under 80."""
_MAX_COLUMNS = 8
"""A card does not scroll sideways."""
_MAX_LINES = 40
_BUTTONS_IN_A_ROW = 5
_QUIET: Json = {"size": "Small", "isSubtle": True}
# The inside of a Markdown link, a date function or a tag, in case a client reads them after all.
_MARKUP = re.compile(r"(?<=\])(?=\()|(?<=\{)(?=\{)|(?<=<)(?=[A-Za-z/])")


def forms(reply: Reply, name: str = "") -> Iterator[Json]:
    """A message with a card, with a card of text and buttons only, then as bare text. `name` is of `reply.about`."""
    name = line(name, 100)
    for rich in (True, False):
        for page in pages(reply, _MAX_COLUMNS):
            message = _message(list(_body(page, name, rich)), reply.notice or page.summary)
            if length(json.dumps(message, ensure_ascii=False)) <= _MAX_SIZE:
                yield message
                break
    for page in pages(reply, _MAX_COLUMNS):
        message = {"text": _inert(f"{name} {page.as_text()}".strip()), "textFormat": "plain"}
        if length(json.dumps(message, ensure_ascii=False)) <= _MAX_SIZE // 2:
            break
    yield message


def mention(member: str, name: str, text: str) -> Json:
    """A message that notifies this member. `text` is the bot's own, and is read as Markdown."""
    name = line(re.sub(r"[<>&\[\]*_`~]", " ", name), 100) or "You"
    entity = {"type": "mention", "text": f"<at>{name}</at>", "mentioned": {"id": member, "name": name}}
    return {"text": f"{entity['text']}, {text}", "entities": [entity]}


def picture(file: Attachment) -> Json:
    url = f"data:image/png;base64,{base64.b64encode(file.content).decode()}"
    image = {"type": "Image", "url": url, "altText": _inert(file.title), "msteams": {"allowExpand": True}}
    return _message([image], file.title)


def _message(body: list[Json], summary: str) -> Json:
    """One card and no text: Teams splits anything more into messages that cannot be updated."""
    card = {"type": "AdaptiveCard", "version": "1.5", "body": body, "msteams": {"width": "full"}}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"summary": _inert(line(summary, 200)), "attachments": [attachment]}


def _body(page: Page, name: str, rich: bool) -> Iterator[Json]:
    opening = list(_lines(page.text))
    if name:
        opening = opening or [{"type": "RichTextBlock", "inlines": []}]
        opening[0]["inlines"].insert(0, _run(f"{name} ", weight="Bolder"))
    yield from opening
    for position, section in enumerate(page.sections):
        for at, element in enumerate(_section(section, rich)):
            parted = position and not at and not section.continues
            yield element | {"separator": True, "spacing": "Medium"} if parted else element
    yield from _code(page.code)
    yield from _lines(page.footnote, **_QUIET)
    for first, buttons in ((0, page.choices), (len(page.choices), page.buttons)):
        actions = [_action(button, at) for at, button in enumerate(buttons, first)]
        for start in range(0, len(actions), _BUTTONS_IN_A_ROW):
            yield {"type": "ActionSet", "actions": actions[start : start + _BUTTONS_IN_A_ROW]}


def _section(section: Section, rich: bool) -> Iterator[Json]:
    sentence = list(_lines(section.sentence))
    if section.opener:
        opener = [{"type": "ActionSet", "actions": [_action(section.opener, 0)]}]
        columns = [
            {"type": "Column", "width": room, "items": items}
            for room, items in (("stretch", sentence), ("auto", opener))
        ]
        sentence = [{"type": "ColumnSet", "columns": columns}] if rich else [*sentence, *opener]
    yield from sentence
    yield from _lines(section.notes)
    if section.grid:
        yield from [_table(section.grid)] if rich else _code(section.grid.fixed_width())
    for shown in section.pictures if rich else ():
        yield {"type": "Image", "url": shown.url, "altText": _inert(shown.title), "size": "Large"}
    yield from map(_citation, section.citations)
    yield from _lines(section.quiet_line, **_QUIET)
    yield from _code(section.sql)


def _citation(citation: Citation) -> Json:
    link = {"selectAction": {"type": "Action.OpenUrl", "url": citation.source}} if citation.linked else {}
    runs = [_run("Source: ", **_QUIET), _run(citation.source, **_QUIET, **link)]
    if citation.location:
        runs.append(_run(f", {citation.location}", **_QUIET))
    return {"type": "RichTextBlock", "inlines": runs, "spacing": "Small"}


def _table(grid: Grid) -> Json:
    def row(cells: list[str], **style: str) -> Json:
        blocks = ({"type": "RichTextBlock", "inlines": [_run(cell, **style)]} for cell in cells)
        return {"type": "TableRow", "cells": [{"type": "TableCell", "items": [block]} for block in blocks]}

    widths = [max(map(width, column)) for column in zip(grid.headings, *grid.rows, strict=True)]
    return {
        "type": "Table",
        "firstRowAsHeaders": True,
        "columns": [
            {"width": min(max(room, 6), 30), "horizontalCellContentAlignment": "Right" if right else "Left"}
            for room, right in zip(widths, grid.right, strict=True)
        ],
        "rows": [row(grid.headings, weight="Bolder"), *map(row, grid.rows)],
    }


def _action(button: Button, position: int) -> Json:
    data = {"action": button.action, "value": button.value}
    execute = {"type": "Action.Execute", "title": _inert(button.label), "data": data, "associatedInputs": "none"}
    if not button.asks:
        return execute
    # Input ids must differ within a card, so the press names the one that is its own.
    box = f"text{position}"
    text_box = {"type": "Input.Text", "id": box, "isMultiline": True, "maxLength": 3000, "value": button.prefill}
    send = execute | {"title": "Send", "data": data | {"box": box}, "associatedInputs": "auto"}
    card = {"type": "AdaptiveCard", "body": [*_lines(button.asks), text_box], "actions": [send]}
    return {"type": "Action.ShowCard", "title": _inert(button.label), "card": card}


def _code(text: str) -> Iterator[Json]:
    if lines := list(_lines(text, fontType="Monospace", size="Small")):
        yield {"type": "Container", "style": "emphasis", "items": lines}


def _lines(text: str, **style: Any) -> Iterator[Json]:
    """A block for each line, since clients differ over line breaks inside a run."""
    lines = [each for each in text.split("\n", _MAX_LINES) if each.strip()]
    for position, each in enumerate(lines):
        block = {"type": "RichTextBlock", "inlines": [_run(each, **style)]}
        yield block | {"spacing": "None"} if position else block


def _run(text: str, **style: Any) -> Json:
    return {"type": "TextRun", "text": _inert(text), **style}


def _inert(text: str) -> str:
    return _MARKUP.sub("\N{ZERO WIDTH SPACE}", text)
