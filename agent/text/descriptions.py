"""A table's or a column's description, on one line."""

import re

_MAX_LEGEND_CHARACTERS = 2_400
_TABLE_RULE = re.compile(r"\|? ?:?-+:? ?(?:\| ?:?-+:? ?)+\|?")
_LIST_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) ")


def condensed(description: str, limit: int) -> str:
    """Prose is cut at the limit. A Markdown table or list gets more room, since each row says what a value means."""
    lines = [" ".join(line.split()) for line in description[: 20 * _MAX_LEGEND_CHARACTERS].splitlines()]
    ruled = any("--" in rule or rule == line for line in lines for rule in _TABLE_RULE.findall(line))
    if ruled or sum(bool(_LIST_ITEM.match(line)) for line in lines) > 1:
        limit = max(limit, _MAX_LEGEND_CHARACTERS)
        rows = (_TABLE_RULE.sub("|", line) if "--" in line or _TABLE_RULE.fullmatch(line) else line for line in lines)
        lines = [f"{row.strip('| ')};" if "|" in row else row for row in rows if row.strip("| ")]
    text = " ".join(lines)
    text = text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)
    text = " ".join(text.split()).rstrip(";")
    return text if len(text) <= limit else text[: limit - 1] + "…"
