"""Typed text that stands for less than a whole value: the words of a LIKE pattern, initials, or cut-off words."""

from collections.abc import Iterable, Sequence

from rapidfuzz import fuzz, process

from agent.entities.matching import rules
from agent.text.keys import keys, split, twin
from agent.text.stop_words import FILLERS


def respellings(typed: str, values: Iterable[str], *, person: bool, exactly: bool) -> list[str]:
    """How these values spell the run of words that `typed` can only mean, as Zeppelin for Zepelin."""
    words = keys(typed)
    runs = {run: twin(run) for value in values for run in _runs(value, words)}
    meant = typed if twin(typed) in runs.values() else None
    if not meant and not exactly:
        nearest = [run for _, _, run in process.extract(twin(typed), runs, scorer=fuzz.ratio, limit=15)]
        meant = rules.settle(typed, nearest, people=nearest if person else ())
    return sorted(run for run, folded in runs.items() if meant and folded == twin(meant))


def _runs(value: str, typed: Sequence[str]) -> list[str]:
    words = split(value)
    runs = (
        value[words[first].start : words[last].end]
        for first in range(len(words))
        for last in range(max(first, first + len(typed) - 2), min(len(words), first + len(typed) + 1))
        if (words[first].key in FILLERS) == (typed[0] in FILLERS)
        and (words[last].key in FILLERS) == (typed[-1] in FILLERS)
        and _is_as_long([word.key for word in words[first : last + 1]], typed)
    )
    # In a pattern these would be wildcards.
    return [run for run in runs if not any(sign in run for sign in "%_[\\")]


def _is_as_long(run: Sequence[str], typed: Sequence[str]) -> bool:
    counts = {sum(word not in FILLERS for word in words) for words in (run, typed)}
    return len(counts) == 1 or "".join(run) == "".join(typed)


def initials(text: str) -> str:
    """HR for both "Human Resources" and "HR". Empty for any other single word."""
    words = [word for word in keys(text) if word not in FILLERS or len(word) == 1]
    if len(words) == 1:
        return words[0] if text.isupper() and 1 < len(words[0]) <= 5 else ""
    return "".join(word[0] for word in words)


def abbreviates(one: str, other: str) -> bool:
    """Either text is the initials of the other."""
    return (len(keys(one)) == 1) != (len(keys(other)) == 1) and initials(one) == initials(other) != ""


def is_part(typed: Sequence[str], stored: Sequence[str], *, person: bool) -> bool:
    """Some of the value's words, or its words cut short beside a whole one: Sales Rep, J. Smith."""
    if set(typed) < set(stored):
        return True
    cut, rest = set(typed) - set(stored), set(stored) - set(typed)
    return 0 < len(cut) < len(set(typed)) and all(
        word.isalpha()
        and (len(word) == 1 if person else len(word) > 2)
        and any(other.startswith(word) and len(other) > len(word) + 1 for other in rest)
        for word in cut
    )
