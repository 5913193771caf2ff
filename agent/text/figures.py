"""Whether the figures of a text stand in other texts."""

import re
from collections.abc import Iterable

_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_NUMBER_WORDS = (
    "two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|dozen|twenty|thirty|forty|fifty|hundred|thousand|million"
    "|billion|half|twice|double|triple"
)
_SPELLED = re.compile(rf"(?i)\b(?:{_NUMBER_WORDS})\b")
_SPELLED_VALUES = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split("|")[:11], start=2)}


def is_grounded(text: str, known: Iterable[str]) -> bool:
    """Whether every figure in a model's text also stands in one of the known texts."""
    own_words = re.sub(r"\{[^{}|]*(\|[^{}]*)?\}", lambda slot: f" {slot[1] or ''} ", text)
    figures = _figures(own_words)
    if not figures:
        return True
    evidence = " ".join(known)
    return figures <= _figures(evidence) | {str(int(digits)) for digits in re.findall(r"\d{1,18}", evidence)}


def _figures(text: str) -> set[str]:
    digits = {re.sub(r"\.0+$|^0+(?=\d)|,", "", figure) for figure in _FIGURE.findall(text)}
    return digits | {_SPELLED_VALUES.get(word.lower(), word.lower()) for word in _SPELLED.findall(text)}
