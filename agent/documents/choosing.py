"""Whether a message is for the documents or the database, where no model can choose."""

import re
from dataclasses import dataclass

from agent.conversation.intents import names_period
from agent.documents.graph import GOOD_ENOUGH, LIKELY
from agent.inquiry import Inquiry

_NEXT_QUESTION = re.compile(
    r"(?<=\?)\s+(?:(?:and|also)\b,?\s*)?(?=\w)|,?\s+and\s+(?:also\s+)?(?=(?:how|what|who|which|when|where)\b)",
    re.IGNORECASE,
)
_CONTINUES = re.compile(r"\W*(?:and|but|also|what about|how about|what if)\b", re.IGNORECASE)
_ASKS_FOR_A_RULE = re.compile(
    r"\b(?:polic(?:y|ies)|rules?|handbook|guidelines?|procedure|allowed|entitled|eligible|should|must"
    r"|(?:can|may|do|am) I(?! (?:see|have|get) (?:a|the|all)\b))\b",
    re.IGNORECASE,
)
_ASKS_FOR_A_RECORD = re.compile(r"\b(?:did|was|were|average|total|top|most|count)\b", re.IGNORECASE)
_CLEARLY = 0.7
"""The least score for a question that also uses the database's words."""
_UNMISTAKABLY = 0.95
"""For one that asks what happened: a passage on delivery matches "what did we spend on delivery" well."""
_GLANCE = 4
"""How many matches are scored. Every question pays for this, those for the database too."""
_MOST_QUESTIONS = 3


@dataclass(frozen=True)
class Split:
    confidence: float
    for_documents: str
    for_database: str


def split(inquiry: Inquiry) -> Split | None:
    """None if the documents have nothing to say."""
    text = in_its_thread(inquiry)
    if not inquiry.resources.databases:
        return Split(1, text, "")
    questions = _NEXT_QUESTION.split(text)
    if text != inquiry.question.text.strip() or len(questions) > _MOST_QUESTIONS:
        questions = [text]
    scores = {question: _confidence(inquiry, question) for question in questions}
    if not any(scores.values()):
        return None
    grounder = inquiry.resources.grounder
    data = [each for each, score in scores.items() if not score and grounder.concerns_data(each, inquiry.rights)]
    written = " ".join(each for each in questions if each not in data) if data else text
    return Split(max(scores.values()), written, " ".join(data))


def in_its_thread(inquiry: Inquiry) -> str:
    """The message, after the one that it continues if documents answered that."""
    text, last = inquiry.question.text.strip(), inquiry.history[-1] if inquiry.history else None
    continues = last and _CONTINUES.match(text) and all(part.sources for part in last.answer.parts)
    return f"{last.text} {text}" if last and continues else text


def _confidence(inquiry: Inquiry, text: str) -> float:
    documents, rights = inquiry.resources.documents, inquiry.rights
    if _ASKS_FOR_A_RULE.search(text):
        least = GOOD_ENOUGH
    elif _ASKS_FOR_A_RECORD.search(text) or names_period(text):
        least = _UNMISTAKABLY
    else:
        least = _CLEARLY if inquiry.resources.grounder.concerns_data(text, rights) else LIKELY
    found = documents.search(documents.readable(rights), text, rights, inquiry.gate.embedder, 1, _GLANCE)
    return found[0].score if found and found[0].score >= least else 0
