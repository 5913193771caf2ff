"""The exact forms of a reply to a clarifying question: a choice's label, which its button sends, or its number."""

from collections.abc import Sequence

from agent.core.answer import Choice
from agent.core.question import Turn


def open_choices(history: Sequence[Turn]) -> tuple[Choice, ...]:
    """Those of the latest question back, if nothing has been said since but picks from it."""
    for position in reversed(range(len(history))):
        if choices := history[position].answer.choices:
            return choices if all(named(turn.text, choices) for turn in history[position + 1 :]) else ()
    return ()


def picked(text: str, history: Sequence[Turn]) -> Choice | None:
    return named(text, open_choices(history))


def named(text: str, choices: Sequence[Choice]) -> Choice | None:
    typed = text.strip(" .!\n").casefold()
    by_label = {choice.label.strip(" .!\n").casefold(): choice for choice in choices}
    return by_label.get(typed) or {str(number): each for number, each in enumerate(choices, start=1)}.get(typed)
