"""Tells "the price in May" from "the manager of May Price"."""

import re
from collections.abc import Callable


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_MONTHS = _set(
    "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec"
)
_TIMES = _MONTHS | _set("monday tuesday wednesday thursday friday saturday sunday spring summer autumn fall winter")
_BEFORE_A_TIME = _set("in on since until till during last this next before after early late mid from for through")
_BEFORE_A_THING = _set(
    "the a an its their our each every per any no in average avg mean median total sum highest lowest best worst top "
    "max min maximum minimum list unit net gross what which"
)
_BEFORE_A_PERSON = _set("mr mrs ms miss dr named called surname")
_COMMON = (
    _TIMES
    | _BEFORE_A_TIME
    | _BEFORE_A_THING
    | _BEFORE_A_PERSON
    | _set("""
    about above active again ago all also am amount and are area as ask at back bad bank base be been being below
    between big bill billed bills black blue bond book books both bought box branch brand brown but buy by call came
    can car card case cash chance change charge chart check child city class close code come compare cost costs could
    count country cross current daily data date day days deal did do does done down due earn earned earns else end
    ever few field find first free full get give go gold good got grade grand grant gray great green grey group grow
    growth had half has have he her here high higher him hire hired his home hour hours house how i if into is it
    just key know land large larger largest later latest lead least left less level like line link little live
    lives long longer longest look loss lost lot low lower made main major make manager many march margin mark market
    me mile miles money month monthly months more most much my name names near need never new newest none not now
    number of off old older oldest once one only open or order orders other out over own page paid park part past pay
    people person place plan please plus point post power price prices quarter range rank rate read real red rent
    report reports rest return rich right rise rose row rows run sale sales same say see sell sells sent set share she
    ship short should show silver size small smaller so sold some sort spend spent staff stand start state still stock
    store street strong such take tax team tell ten than that them then there these they those three time times to
    today too town trend true two type under up us use used value very view was way we week weekly weeks well went
    were when where white who whom whose why will win with without work worked works would year years yellow yes yet
    you young younger youngest your north south east west null select join limit having union
    """)
)
_WORD = re.compile(r"[^\W_]+")
_LAST_WORD = re.compile(r"([^\W_]+)([^\w]*)$")


class Wording:
    """`in_schema` tells the words that the databases' tables and columns are named with."""

    def __init__(self, in_schema: Callable[[str], bool]) -> None:
        self._in_schema = in_schema

    def is_ordinary(self, text: str) -> bool:
        """Whether every word is one that a question may use with no person in mind."""
        return all(
            len(word) == 1 or word in _COMMON or self._in_schema(word) or self._in_schema(word.removesuffix("s"))
            for word in _WORD.findall(text.casefold())
        )

    def names_a_person(self, text: str, start: int, end: int) -> bool:
        """Whether the ordinary words at `text[start:end]` are used as somebody's name."""
        typed, after = text[start:end], text[end : end + 8]
        last = _LAST_WORD.search(text[max(0, start - 40) : start])
        before, gap = (last[1], last[2]) if last else ("", "")
        cue = before.casefold()
        if cue in _BEFORE_A_PERSON:
            return True
        if not typed[0].isupper() or cue in _BEFORE_A_THING:
            return False
        if " " in typed:
            return all(word[0].isupper() for word in typed.split())
        if typed.casefold() in _TIMES:
            others = _MONTHS.intersection(_WORD.findall(text.casefold())) - {typed.casefold()}
            in_a_date = cue[:1].isdigit() or re.match(r",? ?'?\d", after) or text[:start].endswith("month of ")
            if cue in _BEFORE_A_TIME or others or in_a_date:
                return False
        if re.match(r"['’]s\b", after):
            return True
        if cue == "by" and self._in_schema(typed):
            return False
        # A capital says nothing at the start of a sentence, or in text that is all capitals.
        return bool(before) and not re.search(r"[.?!\n]", gap) and not text.isupper()
