"""Limits in plain English, such as "under $60" and "women's", read as filters with no model."""

import re
from collections.abc import Iterator
from functools import partial

from agent.flows.no_tools.comparisons import AFTER, BEFORE
from agent.products.audiences import MEN, WOMEN, stored_as
from agent.products.fields import Field, Profile
from agent.products.filters import Filter, Operator
from agent.products.wording import ASIDE, category_heads
from agent.text.terms import stem, terms
from agent.text.words import words

_MONEY = r"[$€£¥]|dollars?|bucks|euros?|pounds?|usd|eur|gbp"
_UNITS = {
    "inch|inches|in": r'inch(?:es)?|"|″', "cm": "cm", "mm": "mm", "kg": "kg|kilos?", "g|grams": "grams?|g",
    "lb|lbs": "lbs?", "oz": "oz|ounces?", "l|litres|liters": "litres?|liters?", "rating|stars": "stars?",
}  # fmt: skip
_UNIT_NAMES = "|".join(_UNITS).split("|")
_UNIT = "|".join((_MONEY, *_UNITS.values(), r"(?:left )?in stock"))
_AMOUNT = rf"([$€£¥])? ?((?:\d{{1,3}}(?:,\d{{3}})+|\d{{1,12}})(?:\.\d{{1,4}})?)(?![.,]?\d)(?: ?({_UNIT}))?(?!\w)"
_RANGE = re.compile(rf"(?<!\S)(?:between {_AMOUNT} and|(?:from )?{_AMOUNT} ?(?:to|-|–)) ?{_AMOUNT}")
_LIMITS = [(re.compile(rf"(?<![a-z])(?:{said}) ?{_AMOUNT}"), op) for said, op in BEFORE.items()]
_LIMITS += [(re.compile(rf"(?<!\S){_AMOUNT} (?:{said})\b"), op) for said, op in AFTER.items()]
_AUDIENCES = {
    r"wom[ae]n'?s?|ladies'?|female": WOMEN,
    r"m[ae]n'?s?|male": MEN,
}
_SIZES = {"small": "s", "medium": "m", "large": "l", "extra small": "xs", "extra large": "xl"}
_ATTRIBUTES = ("colour", "color", "colours", "colors", "brand", "manufacturer", "material", "fabric", "pattern")
"""Columns whose values mean one thing wherever they stand in a request. A climate of "warm" would not."""
_MAX_ATTRIBUTE_VALUES = 500
_NOT = r"(?:not|no|non|except|but|other than|without)[ -](?:in )?"
_ANY_PRODUCT = terms("product item thing stuff")


class Reader:
    """Takes each limit out of `text` and adds it to `filters`. What it cannot place stays in the text."""

    def __init__(self, text: str, profile: Profile) -> None:
        self.text = " ".join(text.lower().replace("’", "'").split())
        self.filters: list[Filter] = []
        self._profile = profile
        self.text = _RANGE.sub(self._range, self.text)
        for pattern, op in _LIMITS:
            self.text = pattern.sub(partial(self._limit, op=op), self.text)
        for limited in {each.field for each in self.filters}:
            name = " ".join(word for word in words(limited) if word not in _UNIT_NAMES)
            self.text = re.sub(rf"\bwith (?:an? )?{re.escape(name)}\b", " ", self.text) if name else self.text
        self._stock()
        for field in profile.fields:
            if field.is_named("size", "sizes"):
                self._size(field)
            elif field.values and field.is_named(*_ATTRIBUTES):
                self._attribute(field)
            elif field.is_category:
                self._audience(field)
        self.text = " ".join(self.text.split())

    def _add(self, field: Field, op: Operator, *values: str) -> None:
        self.filters.append(Filter(field=field.name, op=op, values=list(values)))

    def _range(self, match: re.Match[str]) -> str:
        low = match.groups()[:3] if match[2] else match.groups()[3:6]
        field = self._measured(match, match[7] or match[9] or low[0] or low[2] or "")
        if field is None:
            return match[0]
        self._add(field, ">=", low[1])
        self._add(field, "<=", match[8])
        return " "

    def _limit(self, match: re.Match[str], op: Operator) -> str:
        field = self._measured(match, match[1] or match[3] or "")
        if field is None:
            return match[0]
        self._add(field, op, match[2])
        return " "

    def _measured(self, match: re.Match[str], unit: str) -> Field | None:
        """The one field that a number limits: by its unit, else by the words before it, else the price."""
        numbers = [field for field in self._profile.fields if field.type == "number"]
        before = [stem(word) for word in words(match.string[: match.start()]) if word not in ("of", "is")]
        if re.fullmatch(_MONEY, unit):
            return self._profile.price
        if unit.endswith("stock"):
            return self._profile.stock if self._profile.stock in numbers else None
        if unit:
            names = next(names.split("|") for names, said in _UNITS.items() if re.fullmatch(said, unit))
            has_unit = [field for field in numbers if set(names) & set(words(f"{field.name} {field.column.comment}"))]
            unitless = [field for field in numbers if not field.is_named(*_UNIT_NAMES)]
            named = [field for field in has_unit or unitless if set(terms(field.name)) & set(before)]
            return named[0] if len(named) == 1 else has_unit[0] if len(has_unit) == 1 else None
        named = [field for field in numbers if set(terms(field.name)) & set(before[-1:])]
        if named:
            # "Heels over 50" is more likely a price than a height.
            return named[0] if len(named) == 1 and _within(named[0], match) else None
        ends_there = re.match(r" ?(?:$|[.,;?!]|(?:and|in|for|that|with|please)\b)", match.string[match.end() :])
        return self._profile.price if ends_there else None

    def _stock(self) -> None:
        if (field := self._profile.stock) and (said := re.search(rf"\b({_NOT}|out of )?(?:in[ -])?stock\b", self.text)):
            if said[0] == "stock":
                return
            self._take(said)
            if field.type == "boolean":
                self._add(field, "=", str(not said[1]))
            else:
                self._add(field, "<=" if said[1] else ">", "0")

    def _size(self, field: Field) -> None:
        said = re.search(r"\b(?:in )?(?:a )?size (extra \w+|\w+(?:\.5)?)", self.text)
        if said and (field.type != "number" or said[1][0].isdigit()):
            stored = {value.lower(): value for value in field.values}
            self._take(said)
            self._add(field, "=", stored.get(said[1]) or stored.get(_SIZES.get(said[1], "")) or said[1].upper())

    def _attribute(self, field: Field) -> None:
        stored = {value.lower(): value for value in field.values[:_MAX_ATTRIBUTE_VALUES] if terms(value)}
        stored = {name.replace("gray", "grey").replace("é", "e"): value for name, value in stored.items()} | stored
        any_value = "|".join(map(re.escape, sorted(stored, key=len, reverse=True)))
        several = rf"(?:{any_value})(?:(?:,| or|, or|/) ?(?:{any_value}))*"
        pattern = rf"\b({_NOT})?(in |by |from |made (?:of|from) )?({several})(?![\w-])"
        for said in re.finditer(pattern, self.text) if stored else ():
            if said[1] or said[2] or not _is_aside(self.text, said.start()):
                self._take(said)
                self._add(field, "!=" if said[1] else "=", *(stored[name] for name in re.findall(any_value, said[3])))
                return

    def _audience(self, field: Field) -> None:
        wanted = []
        for pattern, spellings in _AUDIENCES.items():
            values = stored_as(spellings, field)
            if values and (said := re.search(rf"\b(?:for (?:a )?)?(?:{pattern})(?!\w)", self.text)):
                self._take(said)
                wanted += values
        if wanted:
            self._add(field, "=", *wanted, *(value for value in field.values if value.lower() == "unisex"))

    def _take(self, said: re.Match[str]) -> None:
        self.text = f"{self.text[: said.start()]} {self.text[said.end() :]}"


def kind_filters(text: str, profile: Profile) -> Iterator[Filter]:
    """A filter for the category that is the head of the request: "jacket" in "a rain jacket for hiking"."""
    said = [term for term in terms(ASIDE.split(text)[0]) if term not in _ANY_PRODUCT]
    # A sleeping bag is not filed under bags.
    filed = profile.filed.get((said[-2], said[-1])) if len(said) > 1 else None
    for field in profile.fields:
        if said and field.type == "text" and field.is_category:
            named = [value for value in field.values if said[-1] in category_heads(value)]
            if named and not (filed and filed.isdisjoint(named)):
                yield Filter(field=field.name, values=list(named))
                return


def _is_aside(text: str, position: int) -> bool:
    return bool(re.search(r"\b(?:with|match\w*|like)\b", text[:position]))


def _within(field: Field, match: re.Match[str]) -> bool:
    number = float(re.findall(r"\d[\d,]*(?:\.\d+)?", match[0])[0].replace(",", ""))
    return field.span is None or number <= 2 * field.span[1]
