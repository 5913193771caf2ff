"""Block Kit's documented shapes and limits. What Slack would reject raises `Refusal`, with where and why."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from bot.demo.slack.workspace import Json, Refusal

# Not documented. Slack has been seen to refuse messages from about here.
_WHOLE_MESSAGE = 13_200


def check_blocks(blocks: Any, *, view: bool = False) -> None:
    if not isinstance(blocks, list) or not all(isinstance(block, dict) for block in blocks):
        raise Refusal("invalid_blocks_format")
    _items(blocks, "blocks", 100 if view else 50, least=0)
    for position, block in enumerate(blocks):
        where = f"blocks/{position}"
        _one_of(block, where, _BLOCKS)
        _string(block, "block_id", where, 255, optional=True)
        if view and block["type"] in ("table", "data_table", "data_visualization", "markdown", "context_actions"):
            raise _invalid(where, f"a view cannot hold a {block['type']} block")
    _unique(blocks, "block_id", "blocks")
    if sum(block["type"] == "table" for block in blocks) > 1:
        raise _invalid("blocks", "only_one_table_allowed")
    if sum(block["type"] == "data_visualization" for block in blocks) > 2:
        raise _invalid("blocks", "a message holds at most two charts")
    if sum(len(block["text"]) for block in blocks if block["type"] == "markdown") > 12_000:
        raise _invalid("blocks", "markdown blocks hold over 12000 characters")
    if not view and _size([block for block in blocks if block["type"] != "data_table"]) > _WHOLE_MESSAGE:
        raise Refusal("msg_blocks_too_long")


def check_view(view: Any, kind: str = "modal") -> None:
    try:
        of_modals = "title submit close clear_on_close notify_on_close" if kind == "modal" else ""
        _fields(view, "view", f"blocks private_metadata callback_id {of_modals}")
        if view.get("type") != kind:
            raise _invalid("view/type", f"must be {kind}")
        if of_modals:
            _text(view.get("title"), "view/title", 24, plain=True)
        for key in view.keys() & {"submit", "close"}:
            _text(view[key], f"view/{key}", 24, plain=True)
        _string(view, "private_metadata", "view", 3000, optional=True, least=0)
        _string(view, "callback_id", "view", 255, optional=True, least=0)
        check_blocks(view.get("blocks"), view=True)
        if "submit" not in view and any(block["type"] == "input" for block in view["blocks"]):
            raise _invalid("view", "an input block needs a submit button")
    except Refusal as refusal:
        raise Refusal("invalid_arguments", str(refusal)) from None


def check_prompts(prompts: Any) -> None:
    try:
        for prompt, at in _items(prompts, "prompts", 4):
            _fields(prompt, at, "title message")
            _string(prompt, "title", at, _MANY)
            _string(prompt, "message", at, _MANY)
    except Refusal as refusal:
        raise Refusal("invalid_arguments", str(refusal)) from None


def nodes(tree: Any) -> Iterator[Json]:
    """Every object in a tree of blocks, in reading order."""
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes(branch)


def _size(tree: Any) -> int:
    return sum(len(node["text"]) for node in nodes(tree) if isinstance(node.get("text"), str))


def _invalid(where: str, why: str) -> Refusal:
    return Refusal("invalid_blocks", f"{why} [json-pointer:/{where}]")


def _fields(node: Any, where: str, allowed: str) -> None:
    if not isinstance(node, dict):
        raise _invalid(where, "must be an object")
    if unknown := node.keys() - {"type", *allowed.split()}:
        raise _invalid(where, f"invalid additional property: {min(unknown)}")


def _string(node: Json, key: str, where: str, most: int, *, optional: bool = False, least: int = 1) -> None:
    if optional and key not in node:
        return
    if not isinstance(node.get(key), str) or not least <= len(node[key]) <= most:
        raise _invalid(f"{where}/{key}", f"must be text of {least} to {most} characters")


def _items(items: Any, where: str, most: int, least: int = 1) -> list[tuple[Any, str]]:
    if not isinstance(items, list) or not least <= len(items) <= most:
        raise _invalid(where, f"must be a list of {least} to {most} items")
    return [(item, f"{where}/{position}") for position, item in enumerate(items)]


def _elements(node: Json, where: str, most: int, kinds: dict[str, Callable[[Json, str], None]]) -> None:
    for element, at in _items(node.get("elements"), f"{where}/elements", most):
        _one_of(element, at, kinds)
    _unique(node["elements"], "action_id", where)


def _one_of(node: Any, where: str, kinds: dict[str, Callable[[Json, str], None]]) -> None:
    kind = node.get("type") if isinstance(node, dict) else None
    if not isinstance(kind, str) or kind not in kinds:
        raise _invalid(where, f"unsupported type: {kind}")
    kinds[kind](node, where)


def _unique(items: list[Json], key: str, where: str) -> None:
    ids = [item[key] for item in items if key in item]
    if len(set(ids)) < len(ids):
        raise _invalid(where, f"a {key} is used twice")


def _text(node: Any, where: str, most: int = 3000, *, plain: bool = False) -> None:
    kind = node.get("type") if isinstance(node, dict) else None
    if kind != "plain_text" and (plain or kind != "mrkdwn"):
        raise _invalid(where, f"must be a {'plain_text' if plain else 'text'} object")
    _fields(node, where, "text emoji" if kind == "plain_text" else "text verbatim")
    _string(node, "text", where, most)


def _button(node: Json, where: str) -> None:
    _fields(node, where, "text action_id value url style confirm accessibility_label")
    _text(node.get("text"), f"{where}/text", 75, plain=True)
    for key, most in (("action_id", 255), ("value", 2000), ("url", 3000), ("accessibility_label", 75)):
        _string(node, key, where, most, optional=True)
    if node.get("style", "primary") not in ("primary", "danger"):
        raise _invalid(f"{where}/style", "must be primary or danger")


def _select(node: Json, where: str) -> None:
    _fields(node, where, "action_id options initial_option placeholder confirm focus_on_load")
    _string(node, "action_id", where, 255, optional=True)
    for option, at in _items(node.get("options"), f"{where}/options", 100):
        _fields(option, at, "text value description")
        _text(option.get("text"), f"{at}/text", 75, plain=True)
        _string(option, "value", at, 150)


def _text_input(node: Json, where: str) -> None:
    _fields(node, where, "action_id initial_value multiline min_length max_length placeholder focus_on_load")
    _string(node, "action_id", where, 255, optional=True)
    most = node.get("max_length", 3000)
    if not isinstance(most, int) or not 1 <= most <= 3000:
        raise _invalid(f"{where}/max_length", "must be from 1 to 3000")
    _string(node, "initial_value", where, most, optional=True, least=0)
    if "placeholder" in node:
        _text(node["placeholder"], f"{where}/placeholder", 150, plain=True)


def _feedback(node: Json, where: str) -> None:
    _fields(node, where, "action_id positive_button negative_button")
    _string(node, "action_id", where, 255, optional=True)
    for side in ("positive_button", "negative_button"):
        _fields(node.get(side), f"{where}/{side}", "text value accessibility_label")
        _text(node[side].get("text"), f"{where}/{side}/text", 75, plain=True)
        _string(node[side], "value", f"{where}/{side}", 2000)


def _image(node: Json, where: str) -> None:
    _fields(node, where, "block_id alt_text image_url slack_file title")
    _string(node, "alt_text", where, 2000)
    _string(node, "image_url", where, 3000, optional="slack_file" in node)


def _section(block: Json, where: str) -> None:
    _fields(block, where, "block_id text fields accessory expand")
    if "text" in block or "fields" not in block:
        _text(block.get("text"), f"{where}/text")
    if "fields" in block:
        for text, at in _items(block["fields"], f"{where}/fields", 10):
            _text(text, at, 2000)
    if "accessory" in block:
        _one_of(block["accessory"], f"{where}/accessory", _CONTROLS | {"image": _image})


def _header(block: Json, where: str) -> None:
    _fields(block, where, "block_id text")
    _text(block.get("text"), f"{where}/text", 150, plain=True)


def _markdown(block: Json, where: str) -> None:
    _fields(block, where, "block_id text")
    _string(block, "text", where, 12_000)


def _input(block: Json, where: str) -> None:
    _fields(block, where, "block_id label element hint optional dispatch_action")
    _text(block.get("label"), f"{where}/label", 2000, plain=True)
    _one_of(block.get("element"), f"{where}/element", {"plain_text_input": _text_input, "static_select": _select})


def _holding(most: int, kinds: dict[str, Callable[[Json, str], None]], more: str = "") -> Callable[[Json, str], None]:
    """The check of anything that is mainly a list of elements."""

    def check(node: Json, where: str) -> None:
        _fields(node, where, f"elements {more}")
        _elements(node, where, most, kinds)

    return check


def _span(key: str, more: str = "") -> Callable[[Json, str], None]:
    def check(node: Json, where: str) -> None:
        _fields(node, where, f"{key} style {more}")
        _string(node, key, where, 40_000)
        _fields(node.get("style", {}), f"{where}/style", "bold italic strike code underline")

    return check


def _rows(block: Json, where: str, least: int, most: int, characters: int) -> None:
    for row, at_row in _items(block.get("rows"), f"{where}/rows", most, least):
        for cell, at in _items(row, at_row, 20):
            _one_of(cell, at, _CELLS)
    if _size(block["rows"]) > characters:
        raise _invalid(where, f"cells hold over {characters} characters")


def _table(block: Json, where: str) -> None:
    _fields(block, where, "block_id rows column_settings")
    _rows(block, where, 1, 100, 10_000)
    for column, at in _items(block.get("column_settings", []), f"{where}/column_settings", 20, least=0):
        if column is not None:
            _fields(column, at, "align is_wrapped")
            if column.get("align", "left") not in ("left", "center", "right"):
                raise _invalid(f"{at}/align", "must be left, center or right")


def _data_table(block: Json, where: str) -> None:
    _fields(block, where, "block_id rows caption page_size row_header_column_index")
    _string(block, "caption", where, 3000)
    _rows(block, where, 2, 201, 20_000)
    if len({len(row) for row in block["rows"]}) > 1 or any(cell["type"] == "rich_text" for cell in block["rows"][0]):
        raise _invalid(where, "rows must be equally long, with no rich text in the first")
    if block.get("page_size", 1) not in range(1, 101):
        raise _invalid(f"{where}/page_size", "must be from 1 to 100")


def _number(node: Json, where: str) -> None:
    value = node.get("value")
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise _invalid(f"{where}/value", "must be a number")


def _raw_number(cell: Json, where: str) -> None:
    _span("text", "value")(cell, where)
    _number(cell, where)


def _visualization(block: Json, where: str) -> None:
    _fields(block, where, "block_id title chart")
    _string(block, "title", where, 50)
    _one_of(block.get("chart"), f"{where}/chart", {"pie": _pie} | dict.fromkeys(("bar", "line", "area"), _on_axes))


def _points(points: Any, where: str, most: int) -> list[str]:
    """Returns their labels."""
    for point, at in _items(points, where, most):
        _fields(point, at, "label value")
        _string(point, "label", at, 20)
        _number(point, at)
    _unique(points, "label", where)
    return [point["label"] for point in points]


def _pie(chart: Json, where: str) -> None:
    _fields(chart, where, "segments")
    _points(chart.get("segments"), f"{where}/segments", 12)
    if any(segment["value"] <= 0 for segment in chart["segments"]):
        raise _invalid(f"{where}/segments", "values must be above 0")


def _on_axes(chart: Json, where: str) -> None:
    _fields(chart, where, "series axis_config")
    axes, at_axes = chart.get("axis_config", {}), f"{where}/axis_config"
    _fields(axes, at_axes, "categories x_label y_label")
    categories = sorted(str(label) for label, _ in _items(axes.get("categories"), f"{at_axes}/categories", 20))
    for key in ("x_label", "y_label"):
        _string(axes, key, at_axes, 50, optional=True)
    for series, at in _items(chart.get("series"), f"{where}/series", 12):
        _fields(series, at, "name data")
        _string(series, "name", at, 20)
        if sorted(_points(series.get("data"), f"{at}/data", 20)) != categories:
            raise _invalid(f"{at}/data", "must have one point for each category")
    _unique(chart["series"], "name", where)


_MANY = 10_000
_CONTROLS: dict[str, Callable[[Json, str], None]] = {"button": _button, "static_select": _select}
_SPANS = {
    "text": _span("text"),
    "link": _span("url", "text unsafe"),
    "user": _span("user_id"),
    "channel": _span("channel_id"),
    "usergroup": _span("usergroup_id"),
    "broadcast": _span("range"),
    "emoji": _span("name", "unicode"),
}
_PARAGRAPH = {"rich_text_section": _holding(_MANY, _SPANS)}
_RICH_TEXT = _holding(
    _MANY,
    _PARAGRAPH
    | {
        "rich_text_preformatted": _holding(_MANY, _SPANS, "border language"),
        "rich_text_quote": _holding(_MANY, _SPANS, "border"),
        "rich_text_list": _holding(_MANY, _PARAGRAPH, "style indent offset border"),
    },
    "block_id",
)
_CELLS = {"raw_text": _span("text"), "raw_number": _raw_number, "rich_text": _RICH_TEXT}
_BLOCKS: dict[str, Callable[[Json, str], None]] = {
    "section": _section,
    "header": _header,
    "divider": lambda block, where: _fields(block, where, "block_id"),
    "context": _holding(10, {"plain_text": _text, "mrkdwn": _text, "image": _image}, "block_id"),
    "actions": _holding(25, _CONTROLS, "block_id"),
    "context_actions": _holding(5, {"feedback_buttons": _feedback}, "block_id"),
    "rich_text": _RICH_TEXT,
    "markdown": _markdown,
    "image": _image,
    "input": _input,
    "table": _table,
    "data_table": _data_table,
    "data_visualization": _visualization,
}
