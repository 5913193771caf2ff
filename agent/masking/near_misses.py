"""Tells a misspelled name from a word that happens to resemble one. Among thousands of names, most short words do."""

from collections.abc import Sequence

from agent.entities.matching.rules import Nearness, nearness
from agent.entities.outcomes import Candidate, Mention
from agent.masking.wording import Wording
from agent.text.keys import keys
from agent.text.lexicon import commonness, is_given_name, usage

_COMMON_NAME = 0.26


def is_a_coincidence(text: str, mention: Mention, candidates: Sequence[Candidate], wording: Wording) -> bool:
    """Whether a mention of one word only looks like these candidates. A stored name, as it is stored, never does."""
    words = keys(mention.text)
    if len(words) != 1 or not words[0].isalpha() or any(each.sure or each.by_meaning for each in candidates):
        return False
    [word] = words
    if wording.is_cued(text, mention.start, mention.end):
        return False
    is_foreign = wording.is_foreign(text)
    if len(word) < 6:
        # One short word of a street address points to nobody, if it is misspelled or may be a foreign one.
        candidates = [
            each for each in candidates if not _has_a_number(each) or (word in keys(each.value) and not is_foreign)
        ]
    if not candidates:
        return True
    if holders := [keys(each.value) for each in candidates if word in keys(each.value)]:
        # The "van" of James Van Eaton.
        return is_foreign and mention.text.islower() and len(word) < 4 and all(word in one[1:-1] for one in holders)
    if is_given_name(word) or commonness(word) > _COMMON_NAME:
        return False
    score = max(each.score for each in candidates)
    is_slip = any(
        nearness(word, stored, person=True) < Nearness.FAR for each in candidates for stored in keys(each.value)
    )
    if wording.is_capitalised(text, mention.start, mention.end):
        # German gives every noun a capital.
        return is_foreign and not is_slip and score < 0.62
    if len(word) < 4:
        return True
    if is_foreign:
        return score < (0.74 if len(word) < 7 else 0.62) and not (is_slip and len(word) > 4)
    return not is_slip and (len(word) == 4 or (len(word) == 5 and score < 0.65))


def only_shares_words(mention: Mention, notes: Sequence[Candidate]) -> bool:
    """Whether it is a phrase of everyday words that these free texts merely hold, as any text holds some."""
    words = keys(mention.text)
    return (
        mention.text[1:].islower()
        and all(usage(word) and not is_given_name(word) and commonness(word) <= _COMMON_NAME for word in words)
        and not any(each.sure or len(keys(each.value)) <= len(words) + 1 for each in notes)
    )


def _has_a_number(candidate: Candidate) -> bool:
    return any(map(str.isdigit, keys(candidate.value)))
