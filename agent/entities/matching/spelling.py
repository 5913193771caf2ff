"""How alike two words are, by letters and by sound."""

import re
from functools import lru_cache
from typing import NamedTuple

from metaphone import doublemetaphone
from rapidfuzz.distance import OSA, Indel

_RESPELLINGS = [
    (re.compile(pattern), sound)
    for pattern, sound in (
        ("^(kn|gn|pn)", "n"),
        ("^wr", "r"),
        ("^mac(?=[^aeiou])", "mc"),
        ("(?<=^ste)ph(?=[ae]n$)", "v"),
        ("ph", "f"),
        ("t?sch|tch|sh", "ch"),
        ("c(?=[eiy])", "s"),
        ("ck|c(?!h)|q", "k"),
        ("x", "ks"),
        ("z", "s"),
        ("dg", "g"),
        ("(?<=[aeiou])gh", ""),
        ("(?<=[^c])h(?![aeiouy])|(?<=[^aeiouc])h", ""),
        ("y", "i"),
        ("ee|ea|ie|ei", "i"),
        ("oo|ou|ew|ue$", "u"),
        ("(?<=[aeiou])w(?![aeiou])", "u"),
        (r"(.)\1+", r"\1"),
        ("(?<=..[^aeiou])e$", ""),
    )
]
_VOWELS = re.compile("[aeiou]+")
_DOUBLED = re.compile(r"(.)\1+")
_MIX_UPS = {
    0.6: "aeiouy cs gj uw",
    0.7: "mn dt bp fv vw bv gk",
    0.4: "ck sz kq",
    0.3: "iy",
}
"""The cost of typing one letter of a group for another. Any other letter costs more than 1."""
_MIX_UP = {a + b: cost for cost, groups in _MIX_UPS.items() for group in groups.split() for a in group for b in group}


class _Forms(NamedTuple):
    single: str
    """With doubled letters made single."""
    spoken: str
    """Spelled as it sounds, vowels included."""
    skeleton: str
    """`spoken`, with all vowels alike."""
    codes: tuple[str, str]
    letters: str
    gaps: tuple[float, ...]
    """The cost of leaving out each letter."""


def codes(word: str) -> tuple[str, str]:
    """The word's two Double Metaphone codes, which are often the same."""
    first, second = (code.strip().lower() for code in doublemetaphone(word))
    return first or word[0], second or first or word[0]


@lru_cache(maxsize=20_000)
def _forms(word: str) -> _Forms:
    spoken = word
    for pattern, sound in _RESPELLINGS:
        spoken = pattern.sub(sound, spoken)
    gaps = tuple(_gap(word, at) for at in range(len(word)))
    return _Forms(_DOUBLED.sub(r"\1", word), spoken, _VOWELS.sub("a", spoken), codes(word), "".join(sorted(word)), gaps)


def _gap(word: str, at: int) -> float:
    if at == 0:
        return 1
    before, letter, after = word[at - 1], word[at], word[at + 1 : at + 2]
    if letter == before:
        return 0.3
    if letter in "es" and not after:
        return 0.4
    beside_vowel = bool({before, after} & set("aeiou"))
    if letter in "he" or letter + after == "ck" or (letter in "aiouyw" and beside_vowel):
        return 0.5
    return 0.7 if letter in "aiouy" else 0.9


def _effort(typed: str, stored: str) -> float:
    """Edit distance in which the mistakes that people often make are cheap."""
    stored_gaps = _forms(stored).gaps
    above = [0.0]
    for gap in stored_gaps:
        above.append(above[-1] + gap)
    earlier = above
    for i, (a, typed_gap) in enumerate(zip(typed, _forms(typed).gaps, strict=True)):
        row = [above[0] + typed_gap]
        cost, first, before = row[0], 0 if i else 0.3, typed[i - 1 : i]
        for j, b in enumerate(stored):
            # This is the hottest loop of a lookup, and calling `min` would double its time.
            cost += stored_gaps[j]
            if (other := above[j + 1] + typed_gap) < cost:
                cost = other
            if (other := above[j] if a == b else above[j] + _MIX_UP.get(a + b, 1.1) + first) < cost:
                cost = other
            if b == before and j and a == stored[j - 1]:
                cost = min(cost, earlier[j - 1] + 0.6)
            row.append(cost)
        earlier, above = above, row
    return above[-1]


@lru_cache(maxsize=50_000)
def similarity(typed: str, stored: str) -> float:
    """From 0 to 1, which only equal words reach. The weights are fitted to Ancestry.com's surname variants."""
    if typed == stored:
        return 1
    a, b, edits = _forms(typed), _forms(stored), OSA.normalized_similarity
    fused: float = (
        0.32 * (1 - _effort(typed, stored) / max(len(typed), len(stored)))
        + 0.18 * edits(typed, stored)
        + 0.05 * Indel.normalized_similarity(typed, stored)
        + 0.11 * edits(a.single, b.single)
        + 0.07 * edits(a.spoken, b.spoken)
        + 0.08 * edits(a.skeleton, b.skeleton)
        + 0.12 * max(edits(one, other) for one in set(a.codes) for other in set(b.codes))
        + 0.07 * Indel.normalized_similarity(a.letters, b.letters)
        # People drop letters more often than they add them.
        - 0.022 * max(0, len(typed) - len(stored))
        - 0.003 * max(0, len(stored) - len(typed))
    )
    return max(0, fused)


def same_sound(one: str, other: str) -> bool:
    """Vowels count: Smyth is Smith, but Mario is not Maria."""
    return _forms(one).spoken == _forms(other).spoken


def same_consonants(one: str, other: str) -> bool:
    return not set(_forms(one).codes).isdisjoint(_forms(other).codes)
