"""Filling a sentence that was written before its result existed.

`{total}` is a column's value. Three forms let the result choose the words:
`{n|plural:order/orders}`, `{in_stock|if:Yes/No}` and `{change|sign:rose/fell/held}`.
"""

import re
from decimal import Decimal

from agent.core.table import Cell, Format, Heading, ResultTable
from agent.text.formats import is_number, magnitude, show
from agent.text.inflection import singular

_SLOT = re.compile(
    r"(?P<currency>[$€£¥])?\{\s*(?P<name>[^{}|:]+?)\s*(?::[^{}|]*)?"
    r"(?:\|\s*(?P<rule>plural|if|sign)\s*:(?P<options>[^{}]*))?\}"
    r"(?P<percent> ?%| (?i:per ?cent[aeou]*(?:ge)?|pro[cz]ent\w*|po(?:r|ur) ci?ento?)\b)?"
)
_VERDICT = re.compile(r"(?i)^(?:yes|no)\s*[,.!:—–-]\s*")
_DIRECTION = re.compile(
    r"(?i)\b(?:rose|risen|grew|grown|increased|climbed|improved|fell|fallen|dropped|decreased|declined|shrank"
    r"|(?:is|are|was|were|went) (?:up|down)|an? (?:increase|decrease|rise|drop|fall|decline) of)\b"
    r"|\} ?%? (?:more|less|fewer|higher|lower)\b"
    r"|^[^{]*\b(?:is|are|was|were|did) (?:higher|lower|better|worse|bigger|larger|smaller|stronger|weaker) than\b"
)
_ABSENCE = re.compile(r"(?i)^(?:no|none|nobody|nothing|yes)\b(?!\. of)|\b(?:is|are|was|were|has|have|had) no\b(?!.*:$)")
_SCALED = re.compile(r"\} ?(?:[kKMB]|bn)\b")
_VERBS = {"are": "is", "were": "was", "have": "has", "do": "does", "match": "matches"} | {
    verb: verb + "s" for verb in ("work", "live", "report", "earn", "belong", "cost", "use", "need", "remain", "sell")
}
_MAX_VALUE_LENGTH = 200


def has_slots(sentence: str) -> bool:
    return "{" in sentence or "}" in sentence


def slot_formats(sentence: str) -> dict[str, Format]:
    """The formats that a sentence implies by writing a currency or a percent sign beside a slot."""
    return {
        slot["name"]: "percent" if slot["percent"] else "money"
        for slot in _SLOT.finditer(sentence)
        if not slot["rule"] and (slot["percent"] or slot["currency"])
    }


def without_verdict(sentence: str) -> str:
    """A yes or no that was written before the result existed is a guess."""
    rest = _VERDICT.sub("", sentence)
    return sentence if rest == sentence else rest[:1].upper() + rest[1:]


def guesses_direction(sentence: str) -> bool:
    """Whether the sentence says up or down itself, where only the result can know."""
    # "Products whose sales fell" only repeats what was asked for.
    claims = re.sub(r"(?i)\b(?:whose|who|which|where|(?<=s )that)\b[^,.;:{]*", "", _SLOT.sub("{}", sentence))
    return bool(_DIRECTION.search(claims))


def guesses_absence(sentence: str) -> bool:
    return not has_slots(sentence) and bool(_ABSENCE.search(sentence))


def fill(sentence: str, table: ResultTable) -> tuple[str, set[str]] | None:
    """The sentence for the table's first row and the columns that it tells whole, or None if it does not fit."""
    cells = {
        heading.name.casefold(): (cell, heading) for heading, cell in zip(table.headings, table.rows[0], strict=True)
    }
    slots = list(_SLOT.finditer(sentence))
    if _SCALED.search(sentence):
        return None  # Nothing shows that the query divided the figure to suit.
    if has_slots(_SLOT.sub("", sentence)) or any(slot["name"].casefold() not in cells for slot in slots):
        return None
    signed = {slot["name"].casefold() for slot in slots if slot["rule"] == "sign"}
    gaps = _SLOT.split(sentence)[:: _SLOT.groups + 1]
    told, values = set(), []
    for position, slot in enumerate(slots):
        cell, heading = cells[slot["name"].casefold()]
        value = _choose(slot, cell) if slot["rule"] else _value(slot, cell, heading, signed)
        if value is None:
            return None
        if len(value) > _MAX_VALUE_LENGTH:
            value = value[:_MAX_VALUE_LENGTH] + "…"
        elif slot["rule"] in (None, "if"):
            told.add(heading.name)
        if value == "1" and heading.format == "plain":
            gaps[position], gaps[position + 1] = _for_one(gaps[position], gaps[position + 1])
        values.append(value)
    text = "".join(gap + value for gap, value in zip(gaps, [*values, ""], strict=True))
    return re.sub(r"(?<!\.)\.\.$", ".", text), told


def _value(slot: re.Match[str], cell: Cell, heading: Heading, signed: set[str]) -> str | None:
    if cell is None:
        return None
    if is_number(cell) and heading.name.casefold() in signed:
        cell = magnitude(cell)
    text = show(cell, heading)
    if slot["currency"] and not heading.currency:
        text = "-" + slot["currency"] + text[1:] if text.startswith("-") else slot["currency"] + text
    if not slot["percent"]:
        return text
    return text.removesuffix("%") + ("%" if slot["percent"].endswith("%") else slot["percent"])


def _choose(slot: re.Match[str], cell: Cell) -> str | None:
    options = [option.strip() for option in slot["options"].split("/")]
    if slot["rule"] == "if" and isinstance(cell, str):
        cell = {"yes": 1, "true": 1, "y": 1, "no": 0, "false": 0, "n": 0}.get(cell.lower())
    if not isinstance(cell, int | float | Decimal):
        return None
    position = {"plural": int(cell != 1), "if": int(not cell), "sign": 0 if cell > 0 else 1 if cell < 0 else 2}
    return options[position[slot["rule"]]] if position[slot["rule"]] < len(options) else None


def _for_one(before: str, after: str) -> tuple[str, str]:
    """English agreement around a count that turned out to be one."""
    counted = re.match(r"( (?!(?:of|in|and|out|per|for|with|from) )\w+)?? ([a-z]{3,}s|people)\b(?: ([a-z]+)\b)?", after)
    if not counted or singular(counted[2]) == counted[2] or counted[2] in _VERBS.values():
        return before, after
    verb = f" {_VERBS.get(counted[3], counted[3])}" if counted[3] else ""
    before = re.sub(r"(?i)(?<=there )(are|were) $", lambda be: _VERBS[be[1].lower()] + " ", before)
    return before, f"{counted[1] or ''} {singular(counted[2])}{verb}{after[counted.end() :]}"
