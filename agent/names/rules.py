"""When a stored value may stand in for typed text without asking. No score is safe alone, so these are about words."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import combinations

from rapidfuzz.distance import OSA

from agent.names import lexicon
from agent.names.scoring import alike, fit, rejoined, significant
from agent.names.spelling import same_consonants, same_sound, similarity
from agent.names.text import is_label, is_syllabic, keys, twin

_SIGNS = re.compile(r"[+#%$€£<>=*]|(?<=\w)-(?!\s*\w)|(?<!\w)-(?=\d)|\d+(?:[.,:/]\d+)*")
_CODE = re.compile(r"[A-Z]{1,3}|\S+@\S+|\S+://\S+")
_QUOTES = "\"'`“”‘’«»„"
_INSISTS = r"\b(?:exactly|literally|precisely|spelled|spelt|verbatim)(?: (?:as|like|named|called))?\W+"
_INSISTED = (
    r"\W+(?:exactly|verbatim|sic|(?:exact|that|this) spelling|(?:spelled|spelt) (?:exactly|like|that|just|as))\b"
)
_INSISTENCE = re.compile(rf"[{_QUOTES}]|exact|literally|precisely|spel|verbatim|sic")
_EXISTS = re.compile(
    r"\b(?:(?:do|did) (?:we|you|i) (?:have|employ|know|stock|carry|sell)|(?:is|are|was) there|have we got)"
    r"(?: an?| any| some)?"
    r"(?:(?: \w+){0,3} (?:called|named|by the name of|with the (?:\w+ )?name)| (?!(?:by|in|at|of|for|from|on)\b)\w+)? $"
)
_DOES = re.compile(r"\bdoes (?:an? |the )?(?:\w+ )?$")
_EXIST = re.compile(r" (?:exist|work (?:here|for us))\b")


class Nearness(IntEnum):
    TWIN = 0
    """Only case, accents or padding differ."""
    REWORDED = 1
    """Spacing, punctuation or the order of words differ."""
    SLIP = 2
    DOUBTFUL = 3
    """As near as a slip, but what was typed is a real word or name of its own."""
    FAR = 4


def is_meant_exactly(typed: str, question: str) -> bool:
    """The asker quoted it, insisted on it, or asked whether it exists."""
    name, said = re.escape(twin(typed)), twin(question)
    patterns = (
        rf"(?<!\w)[{_QUOTES}] ?{name}[ .,?!]?[{_QUOTES}](?!\w)",
        rf"{_INSISTS}{name}(?!\w)",
        rf"(?<!\w){name}{_INSISTED}",
    )
    insists = _INSISTENCE.search(said) and any(re.search(pattern, said) for pattern in patterns)
    return bool(insists) or asks_if_there_is(typed, question)


def asks_if_there_is(typed: str, question: str) -> bool:
    said, name = twin(question), twin(typed)
    before, found, after = said.partition(name)
    if not found or after.startswith("'"):
        return False
    return bool(_EXISTS.search(before) or (_DOES.search(before) and _EXIST.match(after)))


def nearness(typed: str, stored: str, *, person: bool) -> Nearness:
    """A person's name may be given in part. Any other value must be given whole."""
    if twin(typed) == twin(stored):
        return Nearness.TWIN
    ours, theirs = keys(typed), keys(stored)
    if not ours or not theirs or _SIGNS.findall(typed) != _SIGNS.findall(stored):
        return Nearness.FAR
    if is_syllabic(typed) or is_syllabic(stored):
        same = sorted(twin(typed).replace(" ", "")) == sorted(twin(stored).replace(" ", ""))
        return Nearness.REWORDED if same and sorted(ours) == sorted(theirs) else Nearness.FAR
    if "".join(ours) == "".join(theirs):
        return Nearness.REWORDED
    if not person and _CODE.fullmatch(stored.strip()):
        return Nearness.FAR
    by_words = _by_words(
        significant(rejoined(ours, theirs), person), significant(rejoined(theirs, ours), person), person
    )
    if by_words is Nearness.FAR and _is_stray_key(ours, theirs):
        return Nearness.SLIP
    return by_words


def settle(typed: str, values: Iterable[str], *, people: Iterable[str] = ()) -> str | None:
    """The one value that `typed` can only mean, if there is one. `people` are those values that name persons."""
    persons, ours = set(people), keys(typed)
    graded = {value: nearness(typed, value, person=value in persons) for value in values}
    best = min(graded, key=graded.__getitem__, default=None)
    if best is None or graded[best] > Nearness.SLIP:
        return None
    if graded[best] is Nearness.TWIN:
        return best
    rivals = [value for value in graded if twin(value) != twin(best)]
    if graded[best] is Nearness.REWORDED:
        return None if any(graded[value] is Nearness.REWORDED for value in rivals) else best
    fits = {value: fit(ours, keys(value), person=value in persons) for value in (best, *rivals)}
    for rival in rivals:
        lead = fits[best].score - fits[rival].score
        if graded[rival] < Nearness.FAR and lead < 0.12:
            return None
        if len(ours) == 1 and (fits[rival].whole or rival in persons) and lead < 0.06:
            return None
    return best


def _by_words(typed: Sequence[str], stored: Sequence[str], person: bool) -> Nearness:
    if person and len(typed) < len(stored) <= 6:
        return min(_by_words(typed, part, person) for part in combinations(stored, len(typed)))
    if len(typed) != len(stored):
        return Nearness.FAR
    labels = [word for word in typed if is_label(word)], [word for word in stored if is_label(word)]
    if labels[0] != labels[1]:
        return Nearness.FAR
    ours, theirs = list(typed), list(stored)
    for word in typed:
        if word in theirs:
            ours.remove(word)
            theirs.remove(word)
    if not ours:
        return Nearness.REWORDED
    anchors, worst = len(typed) - len(ours), Nearness.SLIP
    for word in ours:
        partner = max(theirs, key=lambda other: alike(word, other))
        theirs.remove(partner)
        worst = max(worst, _by_letters(word, partner, anchors, len(typed), person))
    return worst


def _by_letters(typed: str, stored: str, anchors: int, words: int, person: bool) -> Nearness:
    """`anchors` of the name's `words` are typed exactly. The more there are, the less a slip can be another name."""
    if person and anchors and stored in lexicon.nicknames(typed):
        return Nearness.SLIP
    if not person and lexicon.is_plural(typed, stored) and not lexicon.is_given_name(min(typed, stored, key=len)):
        return Nearness.SLIP
    if not _is_slip(typed, stored, anchors):
        return Nearness.FAR
    if not lexicon.is_known(typed, person=person) or (words > 1 and same_sound(typed, stored)):
        return Nearness.SLIP
    if anchors and OSA.distance(typed, stored) == 1 and not _tells_apart(typed, anchors, person):
        return Nearness.SLIP
    return Nearness.DOUBTFUL


def _tells_apart(word: str, anchors: int, person: bool) -> bool:
    """The word is common enough to be what makes this another name than its neighbour: Ben and Ken Harris."""
    if lexicon.is_given_name(word) or lexicon.commonness(word) > 0.15:
        return person or anchors < 2
    return not person and anchors < 2 and lexicon.usage(word) > 2_000


def _is_slip(typed: str, stored: str, anchors: int) -> bool:
    length, edits = max(len(typed), len(stored)), OSA.distance(typed, stored)
    if length > 40:
        return False
    if edits == 1:
        swapped = length > 2 and sorted(typed) == sorted(stored)
        return anchors > 0 or swapped or length >= (4 if typed[0] == stored[0] else 5)
    if length >= 9 and edits == 2 and typed[:3] == stored[:3]:
        return True
    sounds_alike = same_sound(typed, stored) or (same_consonants(typed, stored) and similarity(typed, stored) >= 0.76)
    return length >= 4 and sounds_alike


def _is_stray_key(typed: Sequence[str], stored: Sequence[str]) -> bool:
    """One wrong key that upsets the pairing of words: a letter for a space, or a slip in "of" or "the"."""
    letters = "".join(typed), "".join(stored)
    if len(letters[1]) < 8 or OSA.distance(*letters, score_cutoff=1) > 1:
        return False
    changed = set((Counter(typed) - Counter(stored)) + (Counter(stored) - Counter(typed)))
    if any(map(is_label, changed - lexicon.FILLERS)):
        return False
    return len(typed) != len(stored) or not changed.isdisjoint(lexicon.FILLERS - {"a", "n"})
