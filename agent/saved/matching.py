"""Recognising a question that is one of the saved queries, with nothing more to it."""

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from agent.core.answer import Draft
from agent.entities.names import Names
from agent.saved.arguments import Asking, draft_for, typed_value
from agent.saved.library import Templates
from agent.saved.templates import Template
from agent.text.normal_form import NormalForm, content_words, normal_form
from agent.text.words import TOKEN

_MAX_QUESTION_LENGTH = 40
_MAX_VALUE_LENGTH = 8
_MAX_READINGS = 2000
_MAX_LOOKUPS = 4
_CURRENCY = re.compile(r"(?i)[$€£]|\bdollar")
_SIGNS = {"EUR": "€", "GBP": "£"} | dict.fromkeys(("", "USD", "CAD", "AUD", "NZD", "SGD", "HKD"), "$")


class _Span(NamedTuple):
    start: int
    end: int


def verified_draft(templates: Templates, asking: Asking, names: Names, currency: str) -> Draft | None:
    """None unless one saved query fits best. Settings come first, and then the taught ones with the fewest blanks."""
    found = list(matches(templates, asking, names, currency))

    def rank(template: Template) -> int:
        return len(template.types) if template.taught else -1

    best = min((rank(template) for template, _ in found), default=None)
    drafts = [draft for template, draft in found if rank(template) == best]
    return drafts[0] if len({(draft.sql, repr(draft.parameters)) for draft in drafts}) == 1 else None


def matches(templates: Templates, asking: Asking, names: Names, currency: str) -> Iterator[tuple[Template, Draft]]:
    """Those that the question fits, with every name in it stored."""
    text = asking.text
    if "{" in text or len(text.split()) > _MAX_QUESTION_LENGTH:
        return
    foreign = _currencies(text) - {_SIGNS.get(currency, "")}
    for template in templates.within(text):
        if foreign - _currencies(" ".join(template.saved.asks)):
            continue
        readings = itertools.islice(_readings(asking, template, text), _MAX_LOOKUPS)
        drafts = (draft_for(template, typed, asking, names) for typed in readings)
        yield from itertools.islice(((template, draft) for draft in drafts if isinstance(draft, Draft)), 1)


def _currencies(text: str) -> set[str]:
    return {sign if len(sign) == 1 else "$" for sign in _CURRENCY.findall(text)}


def _readings(asking: Asking, template: Template, text: str) -> Iterator[dict[str, str]]:
    """Each way to cut values out of the text that leaves one of the template's questions."""
    tokens = [_Span(*token.span()) for token in TOKEN.finditer(text)]
    spans = [
        _Span(first.start, last.end) for at, first in enumerate(tokens) for last in tokens[at : at + _MAX_VALUE_LENGTH]
    ]
    # "The last year" is not "last year", so its article is never left behind as filler.
    spans = [
        span for span in spans if not re.match(r"(?i)the last\b", text[max(span.start - 4, 0) :]) or not span.start
    ]
    spans.sort(key=lambda span: span.end - span.start)
    own_words = set().union(*(each.words for each in template.normal_forms))
    options = [
        [
            span
            for span in spans
            if typed_value(asking, kind, typed := text[span.start : span.end]) is not None
            and (kind != "name" or len(set(content_words(typed)) & own_words) <= 1)
        ]
        for kind in template.types.values()
    ]
    for chosen in itertools.islice(itertools.product(*options), _MAX_READINGS):
        placed = dict(zip(template.types, chosen, strict=True))
        blanked = _blanked(text, placed)
        if blanked and _fits(template, blanked, placed):
            yield {blank: text[span.start : span.end] for blank, span in placed.items()}


def _blanked(text: str, placed: Mapping[str, _Span]) -> str | None:
    pieces: list[str] = []
    at = 0
    for blank, span in sorted(placed.items(), key=lambda item: item[1]):
        if span.start < at:
            return None
        pieces += text[at : span.start], f" {{{blank}}} "
        at = span.end
    return "".join(pieces) + text[at:]


def _fits(template: Template, blanked: str, placed: Mapping[str, _Span]) -> bool:
    found = normal_form(blanked, template.dated)
    for ask, wanted in zip(template.saved.asks, template.normal_forms, strict=True):
        if _without_kinds(found, blanked, template, wanted) == wanted and _same_order(template, ask, placed):
            return True
    return False


def _without_kinds(found: NormalForm, blanked: str, template: Template, wanted: NormalForm) -> NormalForm:
    """Drops a word beside a name that only says its kind, and a "total" that goes without saying."""
    words, extra = content_words(blanked), {"total"} - wanted.words if template.sums else set()
    for blank, kinds in template.kinds.items():
        at = words.index(f"{{{blank.lower()}}}")
        extra |= kinds.intersection(words[max(at - 1, 0) : at + 2]) - wanted.words
    return found.without(extra)


def _same_order(template: Template, ask: str, placed: Mapping[str, _Span]) -> bool:
    """Two values of one type may each fit the other's blank, so they must come in the same order."""
    for kind in set(template.types.values()):
        blanks = [blank for blank, its_kind in template.types.items() if its_kind == kind]
        if sorted(blanks, key=placed.__getitem__) != sorted(blanks, key=lambda blank: ask.index(f"{{{blank}}}")):
            return False
    return True
