"""Turns stored values that fit a name into the few candidates that are shown."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rapidfuzz import fuzz

from agent.entities.index.discovery import is_code
from agent.entities.index.lookup import Lookup, Stored
from agent.entities.matching import rules
from agent.entities.matching.scoring import NICKNAME, SAME_LETTERS, Fit, fit, likelihood
from agent.entities.outcomes import Candidate
from agent.entities.synonyms import Synonyms
from agent.text.keys import keys, twin
from agent.text.lexicon import nicknames
from agent.text.stop_words import FILLERS
from agent.text.words import is_syllabic

MAX_CANDIDATES = 5
MAX_NAME_WORDS = 30
"""In words."""
_MAX_RIVALS = 12


class Scored(NamedTuple):
    score: float
    stored: Stored


def score_of(typed: str, stored: Stored, found: Fit) -> float:
    if found.score == SAME_LETTERS and twin(typed) == twin(stored.value):
        return 1
    score = likelihood(found, person=stored.source.person)
    if is_syllabic(typed) and is_syllabic(stored.value):
        # Their keys say only how they sound.
        score *= 0.4 + 0.006 * fuzz.partial_ratio(twin(typed).replace(" ", ""), twin(stored.value).replace(" ", ""))
    return score


def best_first(scored: Iterable[Scored]) -> list[Scored]:
    """Ties are settled by the values themselves, so that every index gives the same order."""
    best: dict[Stored, float] = {}
    for score, stored in scored:
        best[stored] = max(score, best.get(stored, 0))
    return sorted(
        (Scored(score, stored) for stored, score in best.items()),
        key=lambda item: (
            -round(item.score, 6),
            item.stored.value,
            item.stored.source.table,
            item.stored.source.columns,
        ),
    )


def fetch(typed: str, lookup: Lookup, synonyms: Synonyms) -> list[Stored]:
    """The values that one name might be."""
    words = keys(typed)[:MAX_NAME_WORDS]
    if not words:
        return []
    letters = "".join(words)
    content = [word for word in words if word not in FILLERS] or words
    lookup.prepare([*content, letters])
    wholes = [words, content, *map(keys, synonyms.of(words, lookup.sources.values()))]
    wholes += ([letters[:at], letters[at + 1 :]] for at in range(len(letters)) if 7 < len(letters) < 40)
    spellings = [lookup.neighbours(word, 55 if len(content) == 1 else 62) for word in content[:8]]
    if 1 < len(words) <= 3:
        wholes += ([word] for word in lookup.neighbours(letters, 80))
        spellings[0] = {**spellings[0], words[0] + words[1]: 0}
        spellings[-1] = {**spellings[-1], words[-2] + words[-1]: 0}
    return lookup.whole(wholes) + lookup.sharing(spellings)


def rank(typed: str, values: Iterable[Stored], synonyms: Synonyms) -> list[Scored]:
    words, pool = keys(typed)[:MAX_NAME_WORDS], list(dict.fromkeys(values))
    # Several words say enough for a rough comparison to find the best. One word does not.
    most = 150 if len(words) < 2 else 40
    if words and len(pool) > most:
        joined = " ".join(sorted(words))
        exact = [stored for stored in pool if synonyms.means(words, stored.value, stored.source)]
        pool.sort(key=lambda stored: -_roughly(joined, words, stored.words))
        pool = exact + pool[:most]
    scored = (
        Scored(SAME_LETTERS, stored)
        if synonyms.means(words, stored.value, stored.source)
        else Scored(score_of(typed, stored, fit(words, stored.words, person=stored.source.person)), stored)
        for stored in pool
    )
    least = 0.45 if len(words) == 1 else 0.33
    return best_first(item for item in scored if item.score >= least)


def _roughly(joined: str, typed: Sequence[str], stored: Sequence[str]) -> float:
    total = 0.0
    for word in typed:
        letters = max((fuzz.ratio(word, other) for other in stored), default=0)
        total += letters if nicknames(word).isdisjoint(stored) else max(letters, 100 * NICKNAME)
    return total / len(typed) + 0.1 * fuzz.ratio(joined, " ".join(sorted(stored)))


def candidates(typed: str, ranked: Sequence[Scored], synonyms: Synonyms, *, may_be_sure: bool) -> tuple[Candidate, ...]:
    meant = _meant(typed, ranked[:_MAX_RIVALS], synonyms) if may_be_sure and ranked else None
    is_meant = [meant is not None and twin(item.stored.value) == twin(meant) for item in ranked[:_MAX_RIVALS]]
    shown = sorted(zip(ranked, is_meant, strict=False), key=lambda pair: not pair[1])[:MAX_CANDIDATES]
    # The privacy gate must learn that this is also a person's name, however many other things are called so.
    person = next((item for item in ranked if item.stored.source.person and item.score >= 0.94 * ranked[0].score), None)
    if person and not any(item.stored.source.person for item, _ in shown):
        shown[-1] = (person, False)
    return tuple(
        Candidate(stored.value, stored.source.column_ids, ranked[0].score if sure else score, sure, parts=stored.parts)
        for (score, stored), sure in shown
    )


def _meant(typed: str, ranked: Sequence[Scored], synonyms: Synonyms) -> str | None:
    values, words = [item.stored.value for item in ranked], keys(typed)
    named = next((one.value for _, one in ranked if synonyms.means(words, one.value, one.source)), None)
    if named and twin(typed) not in map(twin, values):
        # Holland is the Netherlands, unless it is also someone's name.
        people = (one.value for _, one in ranked if one.source.person and one.value != named)
        is_shared = any(rules.nearness(typed, value, person=True) is rules.Nearness.REWORDED for value in people)
        return None if is_shared else named
    meant = rules.settle(typed, values, people=(item.stored.value for item in ranked if item.stored.source.person))
    # As in repair, a code that is a letter off is another code.
    is_a_code = all(is_code(item.stored.source) for item in ranked if item.stored.value == meant)
    return None if meant and is_a_code and twin(meant) != twin(typed) else meant
