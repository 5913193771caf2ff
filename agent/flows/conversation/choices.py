"""Recognising the reply to a clarifying question, pressed or typed."""

import re
from collections.abc import Sequence

from anyascii import anyascii
from rapidfuzz.distance import OSA

from agent.core.answer import Choice
from agent.core.question import Turn

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_FILLER = frozenset(
    {"the", "one", "i", "mean", "meant", "please", "in", "from", "of", "with", "it", "is", "s", "that", "who", "option"}
    | {"number", "yes", "yeah", "yep", "sure", "ok", "okay", "correct", "right", "thanks", "sorry"}
)
_YES = frozenset({"yes", "yeah", "yep", "sure", "ok", "okay", "correct", "right"})


def pressed(text: str, history: Sequence[Turn]) -> Choice | None:
    """The choice with exactly this label. Its button can be pressed long after it was offered."""
    offered = (choice for turn in reversed(history) for choice in turn.answer.choices if choice.drafts)
    return next((choice for choice in offered if choice.label == text.strip()), None)


def picked(text: str, history: Sequence[Turn]) -> Choice | None:
    return pressed(text, history) or (_typed(text, history[-1].answer.choices) if history else None)


def _typed(text: str, choices: Sequence[Choice]) -> Choice | None:
    if not choices:
        return None
    exact = [choice for choice in choices if choice.label.casefold() == text.strip(" .!").casefold()]
    typed = [word for word in _words(text) if word not in _FILLER]
    if exact:
        return exact[0]
    if not typed:
        return choices[0] if len(choices) == 1 and _YES.intersection(_words(text)) else None
    places = {str(place): choice for place, choice in enumerate(choices, start=1)}
    places |= dict(zip(ORDINALS, choices, strict=False)) | {"last": choices[-1]}
    if len(typed) == 1 and (place := re.sub(r"(?<=\d)(st|nd|rd|th)$", "", typed[0])) in places:
        return places[place]
    for slips in (0, 1):
        fitting = [choice for choice in choices if all(_has(choice, word, slips) for word in typed)]
        if fitting:
            return fitting[0] if len(fitting) == 1 else None
    return None


def _has(choice: Choice, word: str, slips: int) -> bool:
    allowed = slips if len(word) > 4 and word.isalpha() else 0
    return any(OSA.distance(word, other) <= allowed for other in _words(choice.label))


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", anyascii(text).lower())
