"""Filling the references of a sentence with cells.

`{total}` gives a value. Three forms let a value choose the words: `{n|plural:order/orders}`, `{in_stock|if:Yes/No}`
and `{change|sign:rose/fell/held}`, after which `{change}` gives the size without its sign.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from agent.answers.references import Place, Referent, Resolver, Unfit, Unforeseen
from agent.core.table import Format
from agent.text.formats import currency_sign, is_number, magnitude, show

_SLOT = re.compile(
    r"(?P<currency>[$€£¥])?\{\s*(?P<reference>(?:\[[^{}\]]*\]|[^{}|:\[])+?)\s*(?::(?P<style>[^{}|]*))?"
    r"(?:\|\s*(?P<rule>plural|if|sign)\s*:(?P<options>[^{}]*))?\}"
    r"(?P<percent>\s?%| (?i:per ?cent[aeou]*(?:ge)?|pro[cz]ent\w*|po(?:r|ur) ci?ento?)\b)?"
)
_TRUTH = {"yes": 1, "true": 1, "t": 1, "y": 1, "no": 0, "false": 0, "f": 0, "n": 0}
_MAX_VALUE_LENGTH = 600


@dataclass(frozen=True)
class Slot:
    """One reference of a sentence, filled."""

    written: str
    text: str
    referent: Referent
    rule: str = ""
    """Set if the value chose the words, and is not shown."""
    unsigned: bool = False
    """Other words give its direction."""


@dataclass(frozen=True)
class Sentence:
    pieces: tuple[str | Slot, ...]
    """The writer's own words and the filled references, in their order."""
    template: str = ""
    """As it was written, with its placeholders."""

    @property
    def text(self) -> str:
        text = "".join(piece if isinstance(piece, str) else piece.text for piece in self.pieces)
        return re.sub(r"(?<!\.)\.\.$|(?<=…)\.$", lambda stop: stop[0][1:], text)

    @property
    def slots(self) -> list[Slot]:
        return [piece for piece in self.pieces if isinstance(piece, Slot)]

    @property
    def results(self) -> set[str]:
        return {name for slot in self.slots for name in slot.referent.results}

    @property
    def told(self) -> set[Place]:
        """The cells that a reader needs no table for."""
        whole = (slot for slot in self.slots if slot.referent.shows_them and len(slot.text) <= _MAX_VALUE_LENGTH)
        return {place for slot in whole if slot.rule in ("", "if") for place in slot.referent.places}


def has_slots(template: str) -> bool:
    return "{" in template or "}" in template


def outside_slots(template: str) -> str:
    """The writer's own words, with those that a cell may choose."""
    return _SLOT.sub(lambda slot: f" {slot['options'] or ''} ", template)


def references_in(template: str) -> list[str]:
    return [slot["reference"] for slot in _SLOT.finditer(template)]


def slot_formats(template: str) -> dict[str, Format]:
    """The formats of columns that a sentence implies by writing a currency or a percent sign beside them."""
    return {
        column[1]: "percent" if slot["percent"] else "money"
        for slot in _SLOT.finditer(template)
        if not slot["rule"]
        and (slot["percent"] or slot["currency"])
        and (column := re.fullmatch(r"(?:r\d+\.)?([\w ]+)(?:\[[^\]]*\])?", slot["reference"]))
    }


def fill(template: str, resolver: Resolver) -> Sentence:
    """Raises `Unfit`. Placeholders are restored only after parsing, so no stored text is ever read as a reference."""
    if has_slots(_SLOT.sub("", template)):
        raise Unfit("It has a brace that is no part of a reference.")
    return Sentence(tuple(_pieces(template, resolver)), template)


def _pieces(template: str, resolver: Resolver) -> Iterator[str | Slot]:
    slots = list(_SLOT.finditer(template))
    signed = {_key(slot) for slot in slots if slot["rule"] == "sign"}
    done = 0
    for slot in slots:
        before, done = template[done : slot.start()], slot.end()
        written = f"{{{slot['reference']}}}"
        try:
            referent = resolver.resolve(slot["reference"])
            if referent.cell is None:
                raise Unforeseen("is NULL")
            unsigned = _key(slot) in signed
            text = resolver.restore(_chosen(slot, referent)) if slot["rule"] else _shown(slot, referent, unsigned)
        except Unfit as unfit:
            raise type(unfit)(f"{written} {unfit}.") from None
        if code := referent.heading.currency * (not slot["rule"] and is_number(referent.cell)):
            # Money brings its own currency. The last character of a sign such as CA$ is a part of the slot.
            sign = re.escape(currency_sign(code).removesuffix(slot["currency"] or "") or code)
            before = re.sub(rf"(?<!\w)(?:{code}|{sign}) ?$", "", before)
            done += len(f" {code}") * bool(re.match(rf" {code}\b", template[done:]))
        yield resolver.restore(before)
        yield Slot(written, text, referent, slot["rule"] or "", unsigned)
    yield resolver.restore(template[done:])


def _key(slot: re.Match[str]) -> str:
    return "".join(slot["reference"].casefold().split())


def _shown(slot: re.Match[str], referent: Referent, unsigned: bool) -> str:
    cell, heading = referent.cell, referent.heading
    if not is_number(cell):
        text = show(cell, heading).strip()
        return text[:_MAX_VALUE_LENGTH] + "…" * (len(text) > _MAX_VALUE_LENGTH) + (slot["percent"] or "")
    percent = slot["percent"] or ("%" if "%" in (slot["style"] or "") else "")
    if percent and heading.format not in ("percent", "fraction"):
        if not referent.is_quotient or heading.format == "money":
            raise Unfit("is not a share, so it takes no percent sign")
        heading = heading.model_copy(update={"format": "fraction"})
    elif slot["currency"] and heading.format == "plain":
        heading = heading.model_copy(update={"format": "money"})
    text = show(magnitude(cell) if unsigned else cell, heading)
    if slot["currency"] and not heading.currency:
        text = f"-{slot['currency']}{text[1:]}" if text.startswith("-") else slot["currency"] + text
    return text.removesuffix("%") + ("%" if percent.endswith("%") else percent) if percent else text


def _chosen(slot: re.Match[str], referent: Referent) -> str:
    options, cell = [option.strip() for option in slot["options"].split("/")], referent.cell
    if slot["rule"] == "if" and isinstance(cell, str):
        cell = _TRUTH.get(cell.lower())
    if not isinstance(cell, int | float | Decimal) or cell != cell:
        raise Unfit("is no number, and cannot choose a word")
    if slot["rule"] == "sign" and (len(set(options[:2])) < 2 or options[0] in ("-", "−") or options[1] in ("", "+")):
        raise Unfit("needs a word for a rise, and then another for a fall")
    position = {"plural": int(cell != 1), "if": int(not cell), "sign": 0 if cell > 0 else 1 if cell < 0 else 2}
    if position[slot["rule"]] >= len(options):
        raise Unforeseen("has no word for this value")
    return options[position[slot["rule"]]]
