"""How well some typed words fit one stored value."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from rapidfuzz.distance import OSA, Postfix, Prefix

from agent.entities.matching.spelling import similarity
from agent.text import lexicon
from agent.text.keys import NUMERALS, is_label
from agent.text.stop_words import FILLERS

Alike: TypeAlias = Callable[[str, str], float]

SAME_LETTERS = 0.99
NICKNAME = 0.88


class Fit(NamedTuple):
    score: float
    whole: bool
    """Every word of the value was typed, in some spelling."""
    pairs: tuple[tuple[str, str], ...] = ()
    """Typed words and their stored partners."""


def alike(typed: str, stored: str) -> float:
    if typed == stored:
        return 1
    if is_label(typed) and is_label(stored):
        return 0.95 if NUMERALS.get(typed, typed) == NUMERALS.get(stored, stored) else 0
    if max(len(typed), len(stored)) > 40:
        return 0
    score = similarity(typed, stored) if OSA.normalized_similarity(typed, stored) > 0.25 else 0
    return score if score >= 0.45 else 0


def fit(typed: Sequence[str], stored: Sequence[str], *, person: bool, compare: Alike = alike) -> Fit:
    """Words pair off in any order. A typed word with no partner costs much, and a stored one little."""
    if not typed or not stored:
        return Fit(0, whole=False)
    typed_letters, stored_letters = "".join(typed), "".join(stored)
    if typed_letters == stored_letters:
        return Fit(SAME_LETTERS, whole=True)
    ours, theirs = significant(rejoined(typed, stored), person), significant(rejoined(stored, typed), person)
    paired = _pair_off(ours, theirs, person, compare)
    quality = sum(score * _weight(ours[i]) for i, _, score in paired) / sum(map(_weight, ours))
    whole = len(paired) == len(theirs)
    if whole:
        quality *= 0.98
    elif person and len(theirs) <= 4:
        # A name alone is more often the surname.
        quality *= 0.96 if any(j == len(theirs) - 1 for _, j, _ in paired) else 0.955
    else:
        quality *= 0.8 + 0.12 * sum(_weight(theirs[j]) for _, j, _ in paired) / sum(map(_weight, theirs))
    if any(before[1] > after[1] for before, after in pairwise(paired)):
        quality *= 0.98
    if len(typed) != len(stored):
        unspaced = 0.97 * OSA.normalized_similarity(typed_letters, stored_letters, score_cutoff=0.8)
        if unspaced > quality:
            return Fit(unspaced, whole=True)
    return Fit(quality, whole, tuple((ours[i], theirs[j]) for i, j, _ in paired))


def likelihood(found: Fit, *, person: bool) -> float:
    """The score to rank by. For a lone misspelled name, one that is common, or begins and ends alike, is likelier."""
    if not person or len(found.pairs) != 1 or found.pairs[0][0] == found.pairs[0][1]:
        return found.score
    [(typed, stored)] = found.pairs
    ends = 0.09 * Prefix.normalized_similarity(typed, stored) + 0.04 * Postfix.normalized_similarity(typed, stored)
    score = found.score + 0.18 * lexicon.commonness(stored) + ends - 0.07
    # However common, it stays below a name that is typed exactly.
    return min(score, 0.85 + (score - 0.85) / 4)


def significant(words: Sequence[str], person: bool) -> Sequence[str]:
    """A column of people may hold firms too, and their "&" is no word."""
    return [word for word in words if word not in (("and",) if person else FILLERS)] or words


def rejoined(words: Sequence[str], others: Sequence[str]) -> Sequence[str]:
    """`words`, with neighbours joined where `others` has them as one word: Mc Ewen for McEwen."""
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] + word in others:
            joined[-1] += word
        else:
            joined.append(word)
    return joined


def _weight(word: str) -> int:
    """Long words say more, but a short surname still counts."""
    return len(word) + 3


def _pair_off(
    typed: Sequence[str], stored: Sequence[str], person: bool, compare: Alike
) -> list[tuple[int, int, float]]:
    options = []
    for i, ours in enumerate(typed):
        nicknames = lexicon.nicknames(ours) if person else ()
        for j, theirs in enumerate(stored):
            score = compare(ours, theirs)
            if theirs in nicknames:
                score = max(score, NICKNAME if len(typed) > 1 else 0.72)
            elif person and len(typed) > 1 and ours == theirs[0]:
                score = max(score, 0.8)
            elif not person and len(typed) > 1 and len(ours) > 2 and ours.isalpha() and theirs.startswith(ours):
                score = max(score, 0.7)
            if score:
                options.append((-score, abs(i - j), i, j))
    paired: dict[int, tuple[int, int, float]] = {}
    taken = set()
    for cost, _, i, j in sorted(options):
        if i not in paired and j not in taken:
            paired[i] = (i, j, -cost)
            taken.add(j)
    return sorted(paired.values())
