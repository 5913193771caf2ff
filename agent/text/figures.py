"""Whether the figures of a text stand in other texts."""

import re
from collections.abc import Iterable

_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_SMALL = (
    "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {
    **{word: number for number, word in enumerate(_SMALL.split(), start=2)},
    **{word: 10 * tens for tens, word in enumerate(_TENS.split(), start=2)},
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
}
_SPELLED = re.compile(rf"(?i)\b(?:{'|'.join(NUMBER_WORDS)}|half|twice|double|triple)\b")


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
    return digits | {str(NUMBER_WORDS.get(word.lower(), word.lower())) for word in _SPELLED.findall(text)}
