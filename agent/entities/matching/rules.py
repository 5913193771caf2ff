"""When a stored value may stand in for typed text without asking. No score is safe alone, so these are about words."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from itertools import combinations

from rapidfuzz.distance import OSA

from agent.entities.matching.scoring import alike, fit, rejoined, significant
from agent.entities.matching.spelling import same_consonants, same_sound, similarity
from agent.text import lexicon
from agent.text.inflection import is_plural
from agent.text.keys import is_label, keys, spelled_out, twin
from agent.text.stop_words import FILLERS, FUNCTION_WORDS
from agent.text.words import is_syllabic

_SIGNS = re.compile(r"[+#%$€£<>=*]|(?<=\w)-(?!\s*\w)|(?<!\w)-(?=\d)|\d+(?:[.,:/]\d+)*")
_CODE = re.compile(r"[A-Z]{1,3}|\S+@\S+|\S+://\S+")
_ACRONYM = re.compile(r"\b[A-Z]{2,3}\b")
_VOWEL = re.compile("[aeiouy]")
_POSSESSIVE = re.compile(r"['’](?=[sS]\b)")


class Nearness(IntEnum):
    TWIN = 0
    """Only case, accents or padding differ."""
    REWORDED = 1
    """Spacing, punctuation or the order of words differ."""
    SLIP = 2
    DOUBTFUL = 3
    """As near as a slip, but what was typed is a real word or name of its own."""
    FAR = 4


def nearness(typed: str, stored: str, *, person: bool) -> Nearness:
    """A person's name may be given in part. Any other value must be given whole."""
    if twin(typed) == twin(stored):
        return Nearness.TWIN
    near = _as_written(typed, stored, person)
    spelled = spelled_out(typed), spelled_out(stored)
    if spelled != (typed.lower(), stored.lower()) and _as_written(*spelled, person) is Nearness.REWORDED:
        return Nearness.REWORDED
    return near


def _as_written(typed: str, stored: str, person: bool) -> Nearness:
    ours, theirs = keys(typed), keys(stored)
    if not ours or not theirs or _SIGNS.findall(typed) != _SIGNS.findall(stored):
        return Nearness.FAR
    if is_syllabic(typed) or is_syllabic(stored):
        same = sorted(twin(typed).replace(" ", "")) == sorted(twin(stored).replace(" ", ""))
        return Nearness.REWORDED if same and sorted(ours) == sorted(theirs) else Nearness.FAR
    if "".join(ours) == "".join(theirs) or keys(_POSSESSIVE.sub("", typed)) == keys(_POSSESSIVE.sub("", stored)):
        return Nearness.REWORDED
    if not person and (_CODE.fullmatch(stored.strip()) or _lacks_an_acronym(ours, stored)):
        return Nearness.FAR
    by_words = _by_words(
        significant(rejoined(ours, theirs), person), significant(rejoined(theirs, ours), person), person
    )
    if by_words is Nearness.FAR and _is_stray_key(ours, theirs):
        return Nearness.SLIP
    # Nobody types an accent by accident: Müller is not Miller.
    is_accented = stored.isascii() and any(letter.isalpha() and "\x7f" < letter < "\u0250" for letter in typed)
    return Nearness.DOUBTFUL if by_words is Nearness.SLIP and is_accented else by_words


def settle(
    typed: str, values: Iterable[str], *, people: Iterable[str] = (), countries: Iterable[str] = ()
) -> str | None:
    """The one value that `typed` can only mean, if there is one.

    `people` are those values that name persons. `countries` are given where `typed` must be a country, and is none.
    """
    persons, ours = set(people), keys(typed)
    graded = {value: nearness(typed, value, person=value in persons) for value in values}
    for country in countries:
        if graded[country] is Nearness.DOUBTFUL and keys(country)[0][0] == ours[0][0]:
            graded[country] = Nearness.SLIP
    keystrokes = {value: _keystrokes(ours, keys(value)) for value in graded}
    best = min(graded, key=lambda value: (graded[value], keystrokes[value]), default=None)
    if best is not None and best not in persons and _is_only_reading(typed, best, graded):
        graded[best] = Nearness.SLIP
    if best is None or graded[best] > Nearness.SLIP:
        return None
    if graded[best] is Nearness.TWIN:
        return best
    rivals = [value for value in graded if twin(value) != twin(best)]
    if graded[best] is Nearness.REWORDED:
        # A part of one person's name is sure only if nobody else has it.
        is_part = len(keys(best)) > len(ours) and best in persons
        shared = is_part and any(value in persons and set(ours) <= set(keys(value)) for value in rivals)
        return None if shared or any(graded[value] is Nearness.REWORDED for value in rivals) else best
    if len(ours) == len(keys(best)) > 1:
        # Whatever is near a name is as near to a longer value that holds it whole.
        rivals = [value for value in rivals if not set(keys(best)) < set(keys(value))]
    fits = {value: fit(ours, keys(value), person=value in persons) for value in (best, *rivals)}
    leads = {rival: fits[best].score - fits[rival].score for rival in rivals}
    close = [
        rival
        for rival in rivals
        if leads[rival] < 0.12
        and (graded[rival] < Nearness.FAR or (len(ours) == 1 and (fits[rival].whole or rival in persons)))
    ]
    # Where names crowd together, the nearest is often not the one that was meant.
    if sum(leads[rival] < 0.1 for rival in {twin(rival): rival for rival in close}.values()) > 1:
        return None
    for rival in close:
        if keystrokes[best] == 1 < keystrokes[rival] and leads[rival] > 0.04:
            continue
        if graded[rival] < Nearness.FAR or leads[rival] < 0.06:
            return None
    return best


def _is_only_reading(typed: str, best: str, graded: Mapping[str, Nearness]) -> bool:
    """A slip may spell a real word, as in Long Bench. The rest of the name settles that, if nothing else is near."""
    ours, theirs = keys(typed), keys(best)
    if graded[best] is not Nearness.DOUBTFUL or not typed.isascii() or not 1 < len(ours) == len(theirs):
        return False
    slips = {word: other for word, other in zip(ours, theirs, strict=True) if word != other}
    rivals = [value for value in graded if twin(value) != twin(best)]
    if any(graded[value] < Nearness.FAR or not slips.keys().isdisjoint(keys(value)) for value in rivals):
        return False
    real = [word for word in slips if lexicon.is_known(word, person=False)]
    return len(real) == 1 and all(
        word[0] == slips[word][0]
        and OSA.distance(word, slips[word]) == 1
        and len(slips[word]) > 4
        and not lexicon.is_given_name(word)
        and lexicon.commonness(word) < 0.3
        for word in real
    )


def _lacks_an_acronym(typed: Sequence[str], stored: str) -> bool:
    """Sizes and acronyms tell siblings apart: XS is not XL, and UK Sales is not US Sales."""
    theirs = keys(stored)
    missing = set(rejoined(theirs, typed)) - set(rejoined(typed, theirs))
    return not stored.isupper() and any(word.lower() in missing for word in _ACRONYM.findall(stored))


def _keystrokes(typed: Sequence[str], stored: Sequence[str]) -> int:
    """How many letters are wrong. A word that sounds the same counts as one, however it is spelled."""
    return sum(
        min((min(OSA.distance(word, other), 1 if same_sound(word, other) else 9) for other in stored), default=9)
        for word in typed
    )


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
    if person and lexicon.is_feminine_form(typed, stored):
        return Nearness.DOUBTFUL
    if person and anchors and stored in lexicon.nicknames(typed):
        return Nearness.SLIP
    if not person and is_plural(typed, stored) and not lexicon.is_given_name(min(typed, stored, key=len)):
        return Nearness.SLIP
    # Where capitals do not show it, an acronym is known by its lack of vowels.
    is_acronym = not person and anchors and max(len(typed), len(stored)) <= 3 and not _VOWEL.search(stored)
    if is_acronym or not _is_slip(typed, stored, anchors):
        return Nearness.FAR
    if not lexicon.is_known(typed, person=person) or (words > 1 and same_sound(typed, stored)):
        return Nearness.SLIP
    if OSA.distance(typed, stored) == 1 and (
        _is_outweighed(typed, stored, anchors) or (anchors and not _tells_apart(typed, anchors, person))
    ):
        return Nearness.SLIP
    return Nearness.DOUBTFUL


def _is_outweighed(typed: str, stored: str, anchors: int) -> bool:
    """The lists hold slips too, such as Smtih and Tuscon. A rare entry beside a far commoner word is taken for one."""
    rarity, usage = lexicon.commonness(typed), lexicon.usage(typed)
    if lexicon.is_given_name(typed) or usage > 100 or rarity > 0.25 or typed[0] != stored[0]:
        return False
    lead = lexicon.commonness(stored) - rarity
    if sorted(typed) == sorted(stored):
        return lead > 0.15 or lexicon.usage(stored) > 10 * max(usage, 50)
    return lead > 0.3 if anchors else lead > 0.4 and rarity < 0.17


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
    if length >= 9 and edits == 2 and (typed[:3] == stored[:3] or (anchors and typed[0] == stored[0])):
        return True
    sounds_near = edits == 2 and same_consonants(typed, stored) and similarity(typed, stored) >= 0.76
    return length >= 4 and (sounds_near or same_sound(typed, stored))


def _is_stray_key(typed: Sequence[str], stored: Sequence[str]) -> bool:
    """One wrong key that upsets the pairing of words: a letter for a space, or a slip in "of" or "the"."""
    letters = "".join(typed), "".join(stored)
    if len(letters[1]) < 8 or OSA.distance(*letters, score_cutoff=1) > 1:
        return False
    added, lost = Counter(typed) - Counter(stored), Counter(stored) - Counter(typed)
    changed = set(added + lost)
    if len(typed) == len(stored) > 2 and all(len(word) == 2 and word in FUNCTION_WORDS for word in lost):
        return all(len(word) == 1 and word.isalpha() for word in added) or not changed.isdisjoint(("of", "an"))
    if any(map(is_label, changed - FILLERS)):
        return False
    return len(typed) != len(stored) or not changed.isdisjoint(FILLERS - {"a", "n"})
