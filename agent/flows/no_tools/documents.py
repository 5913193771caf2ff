"""Answering from documents with a model that is too small to judge passages, and too slow to read many.

The search's scores grade, code alone checks, and the only call is `write`.
"""

from collections.abc import Sequence

from agent.core.answer import Part
from agent.documents import support
from agent.flows.context import RunContext
from agent.flows.documents.passages import GOOD_ENOUGH, MAX_PASSAGES, citing, masked, quotation
from agent.llm.prompt import Prompt, system, user
from agent.masking.text import fixed, joined, text_of
from agent.search.passages import keywords

LIKELY = 0.4
"""The least score of an ungraded passage that is quoted in place of an answer."""
_MAX_READ = 2
_CLOSE_TO_BEST = 0.1
_MIN_OVERLAP = 0.7
"""The share of a small model's words that must come from the passages or the question."""
_TASK = f"Answer in one sentence, using only the text. If the text does not say, reply {support.NOTHING}."


def answer_briefly(ctx: RunContext, sets: tuple[str, ...], question: str) -> Part | None:
    ctx.budget.seconds_left()
    found = ctx.resources.documents.search(sets, question, ctx.rights, ctx.gate.embedder, MAX_PASSAGES)
    kept = [each for each in found if each.score >= max(GOOD_ENOUGH, found[0].score - _CLOSE_TO_BEST)][:_MAX_READ]
    if not kept:
        return None
    asked, passages = masked(ctx.gate, question, kept)
    texts = joined("\n\n", (*(fixed("Text: {}", passage) for passage in passages), fixed("Question: {}", asked)))
    prompt = Prompt([system(fixed(_TASK)), user(texts)], max_tokens=90)
    draft = text_of(ctx.gate.ask("write", lambda _: prompt))
    if support.declines(draft):
        return None
    answer = support.without_citations(draft)
    places = _drawn_from(answer, asked, passages)
    supported = bool(answer and places) and not support.fault(answer, [passages[place] for place in places])
    ctx.resources.models.record(ctx.budget.calls[-1], supported)
    if supported:
        return citing(ctx.gate.unmask(answer), kept, places)
    return quotation(kept[0]) if kept[0].score >= LIKELY else None


def _drawn_from(answer: str, question: str, passages: Sequence[str]) -> list[int]:
    """The places of the fewest passages that an answer's words come from. Empty if it is mostly the model's own."""
    words = set(keywords(answer)) - {"yes"}
    left = words - set(keywords(question))
    used: list[int] = []
    vocabularies = [set(keywords(text)) for text in passages]
    while True:
        best = max(range(len(passages)), key=lambda place: len(left & vocabularies[place]))
        if len(left & vocabularies[best]) < (2 if used else 1):
            return used if len(left) <= (1 - _MIN_OVERLAP) * len(words) else []
        used.append(best)
        left -= vocabularies[best]
