"""Personal values that can be told by their shape alone."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple


class Span(NamedTuple):
    """A stretch of text that holds a personal value of this kind."""

    start: int
    end: int
    kind: str


def merged(spans: Iterable[Span], belong_together: Callable[[Span, Span], bool] = lambda *_: False) -> list[Span]:
    """In order. Those that overlap or belong together become one, of the first one's kind."""
    apart: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if apart and (span.start < apart[-1].end or belong_together(apart[-1], span)):
            apart[-1] = apart[-1]._replace(end=max(span.end, apart[-1].end))
        else:
            apart.append(span)
    return apart


_EMAIL = re.compile(r"(?<![\w.+-])\w[\w.+-]{0,63}(?:'[\w.+-]{1,63})?@[\w-]+(?:\.[\w-]+)+")
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b")
_CARD = re.compile(r"(?<![\w.-])(?:\d{4}([ -])\d{4}\1\d{4}\1\d{1,7}|\d{4}([ -])\d{6}\2\d{4,5})(?![\w-])")
_SOCIAL_SECURITY = re.compile(r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])")
_PHONE = re.compile(
    r"""(?<![\w.+-])(?:
        \+\d{1,3}(?:[ .-]?\(\d{1,4}\))?(?:[ .-]?\d){5,13}   # +44 (0)20 7946 0958
      | (?:1[ .-]?)?\(\d{2,5}\)(?:[ .-]?\d){6,11}           # (780) 428-9482
      | (?:\d{1,3}[ .-])?\d{3}[ .-]\d{3}[ .-]\d{4}          # 1.515.555.0100
      | \d{1,3}\.\d{3,4}\.\d{6}                             # 44.1632.960000
      | 0\d{2,4}[ /-]\d{3,4}[ -]?\d{3,4}                    # 020 7946 0958
      | 0\d(?:[ .]\d\d){4}                                  # 01 23 45 67 89
    )(?!\w)""",
    re.VERBOSE,
)
_LONG_NUMBER = re.compile(r"(?<![\w.-])\d{9,19}(?![\w-]|\.\d)")
_STREET = re.compile(
    r"\b\d{1,6}[A-Za-z]?,? (?:[A-Z][\w'.-]{0,30} ){1,3}"
    r"(?:Street|St|Avenue|Ave|Road|Rd|Drive|Dr|Lane|Ln|Boulevard|Blvd|Way|Court|Ct|Place|Parkway|Terrace)\b"
)
_DIGIT = re.compile(r"\d")


def _always(text: str) -> bool:
    return True


def _iban_checks_out(text: str) -> bool:
    compact = text.replace(" ", "")
    return int("".join(str(int(symbol, 36)) for symbol in compact[4:] + compact[:4])) % 97 == 1


def _not_years(text: str) -> bool:
    return not re.fullmatch(r"(?:(?:19|20)\d\d[ -]?)+", text)


def _not_round(text: str) -> bool:
    """A round number is a threshold, which the model needs to read."""
    return not text.endswith("00000")


_NUMBERED: tuple[tuple[str, re.Pattern[str], Callable[[str], bool]], ...] = (
    ("account", _IBAN, _iban_checks_out),
    ("card", _CARD, _not_years),
    ("identity", _SOCIAL_SECURITY, _always),
    ("phone", _PHONE, _not_round),
    ("address", _STREET, _always),
    # Unbroken digits may be a phone, a card, an identity number or only an order's.
    ("number", _LONG_NUMBER, _not_round),
)


def find_patterns(text: str) -> Iterator[Span]:
    """Spans may overlap."""
    offset = 0
    # By line, because most lines of a prompt have no digit and no @, and can be passed over.
    for line in text.splitlines(keepends=True):
        if "@" in line:
            yield from (Span(offset + found.start(), offset + found.end(), "email") for found in _EMAIL.finditer(line))
        if _DIGIT.search(line):
            for kind, pattern, accepts in _NUMBERED:
                for found in pattern.finditer(line):
                    if accepts(found[0]):
                        yield Span(offset + found.start(), offset + found.end(), kind)
        offset += len(line)


def is_card_number(text: str) -> bool:
    """By length, issuer and the Luhn check digit."""
    if not re.fullmatch(r"[2-6]\d{13,18}", text):
        return False
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(text)))
    return sum(sum(divmod(number, 10)) for number in doubled) % 10 == 0
