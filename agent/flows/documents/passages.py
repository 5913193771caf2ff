"""Passages on their way to a model, and into an answer."""

from collections.abc import Sequence

from agent.core.answer import Part
from agent.documents.documents import Found
from agent.llm.prompt import Masked
from agent.masking.gate import Gate

GOOD_ENOUGH = 0.2
"""The least score of a passage that no model grades. The writer may still find nothing in it."""
MAX_PASSAGES = 6


def masked(gate: Gate, question: str, passages: Sequence[Found]) -> tuple[Masked, list[Masked]]:
    # Twice, since a name in one passage may be known to be a name only from another.
    for each in passages:
        gate.mask(each.passage.text)
    return gate.remask(question), [gate.mask(each.passage.text) for each in passages]


def citing(text: str, passages: Sequence[Found], places: Sequence[int]) -> Part:
    # Not `from_model`, which would show it to the step that has tools in the next turn.
    return Part(
        text=text,
        sources=tuple(dict.fromkeys(passages[place].source for place in places)),
        restricted=not all(each.public for each in passages),
    )


def quotation(found: Found) -> Part:
    return Part(
        text=f"The closest passage says: “{found.body}”",
        notes=("This is a quotation, because I could not write an answer that the documents support.",),
        sources=(found.source,),
        restricted=not found.public,
    )
