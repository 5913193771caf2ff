"""Whether a message is for the documents or the database, where no model can choose."""

import re
from dataclasses import dataclass

from agent.flows.context import RunContext
from agent.flows.documents.passages import GOOD_ENOUGH
from agent.flows.no_tools.documents import LIKELY
from agent.flows.no_tools.intents import names_period
from agent.flows.no_tools.products.requests import requests_in

_NEXT_QUESTION = re.compile(
    r"(?:(?<=[?;])|(?<=\w{3}\.)|(?<=\d\.))\s+(?:(?:and|also)\b,?\s*)?(?=\w)"
    r"|,?\s+and\s+(?:also\s+)?"
    r"(?=(?:how|what|who|which|when|where|list|show|tell|find|is|(?:can|may|do|am|are) (?:I|we|there))\b)",
    re.IGNORECASE,
)
_CONTINUES = re.compile(r"\W*(?:and|but|also|what about|how about|what if)\b", re.IGNORECASE)
_FRAGMENT = re.compile(
    r"\W*(?:(?:and|now|also)\W+)?(?:what about|how about|only|just|same)\b"
    r"|\W*(?:and|now)\W+(?!(?:how|what|who|which|when|where|is|are|can|may|do|does|am)\b)\w",
    re.IGNORECASE,
)
_NAMES_A_DOCUMENT = re.compile(r"\b(?:polic(?:y|ies)|handbook|guidelines?|allowed|entitled)\b", re.IGNORECASE)
_ASKS_FOR_A_RULE = re.compile(
    r"\b(?:rules?|procedure|eligible|must|limit|(?:can|may|should|do|am) I(?! (?:see|have|get) (?:a|the|all|any)\b))\b",
    re.IGNORECASE,
)
_ASKS_FOR_A_RECORD = re.compile(
    r"\b(?:did|was|were|average|total|top|most|count|sales|sold|(?:do|have) we (?:spen[dt]|sell|make|made))\b",
    re.IGNORECASE,
)
_OWN_CASE = re.compile(r"\b(?:I(?! (?:want|need|would)\b|['’]d\b)|my)\b", re.IGNORECASE)
_STATEMENT = re.compile(r"(?:we|our|the|an?|it|he|she|they|this|that)\b.*\.", re.IGNORECASE)
_COUNTED_OR_LISTED = re.compile(
    r"\b(?:how many|number of|which|(?P<all>^list|^show(?: me)?))(?: (?:all|the|of|our))* (?P<what>.+?)"
    r"(?= (?:is|are|was|were|do|does|did|has|have|had|in|of|for|with|by|per|that|who|works?|\w+ed)\b"
    r"| (?P<rule>can|cannot|may|must|should)\b|\W*$)",
    re.IGNORECASE,
)
_CLEARLY = 0.7
"""The least score for a question that also uses the database's words."""
_UNMISTAKABLY = 0.95
"""For one that asks what happened: a passage on delivery matches "what did we spend on delivery" well."""
_BARELY = 0.01
"""For a question on a policy that no passage covers. To be told so is better than a query about something else."""
_GLANCE = 4
"""How many matches are scored. Most questions pay for this, those for the database too."""
_MAX_QUESTIONS = 3


@dataclass(frozen=True)
class Split:
    confidence: float
    for_documents: str
    for_database: str = ""
    only_documents: bool = True
    """If not, the database gets the question when the documents turn out to have no answer."""


def split(ctx: RunContext) -> Split | None:
    """None if the documents have nothing to say."""
    text = in_its_thread(ctx)
    if not ctx.resources.databases:
        return Split(1, text)
    questions = _NEXT_QUESTION.split(text)
    if text != ctx.question.text.strip() or len(questions) > _MAX_QUESTIONS:
        questions = [text]
    scores = {question: _confidence(ctx, question) for question in questions}
    wishes = [each for each in questions if len(questions) > 1 and _wish(ctx, each) > scores[each]]
    scores |= dict.fromkeys(wishes, 0)
    if not any(scores.values()):
        return None
    data = [each for each in questions if each in wishes or (not scores[each] and _may_be_for_database(ctx, each))]
    written = " ".join(each for each in questions if each not in data) if data else text
    return Split(max(scores.values()), written, " ".join(data), not _may_be_for_database(ctx, written))


def in_its_thread(ctx: RunContext) -> str:
    """The message, after the one that it continues if documents answered that."""
    text, last = ctx.question.text.strip(), ctx.history[-1] if ctx.history else None
    continues = last and _CONTINUES.match(text) and all(part.sources for part in last.answer.parts)
    return f"{last.text} {text}" if last and continues else text


def asks_for_a_rule(text: str) -> bool:
    return bool(_NAMES_A_DOCUMENT.search(text) or _ASKS_FOR_A_RULE.search(text))


def _confidence(ctx: RunContext, text: str) -> float:
    if _NAMES_A_DOCUMENT.search(text):
        # A database can have a table of policies.
        if _asks_for_rows(ctx, text):
            return 0
        score = _best_score(ctx, text)
        return score if score >= GOOD_ENOUGH else 0 if _uses_stored_words(ctx, text) else _BARELY
    if _ASKS_FOR_A_RULE.search(text):
        least = LIKELY if _uses_stored_words(ctx, text) else GOOD_ENOUGH
    elif _asks_for_rows(ctx, text) or _continues_a_query(ctx, text):
        return 0
    elif _sounds_like_a_query(text):
        least = _UNMISTAKABLY
    else:
        least = _CLEARLY if _uses_stored_words(ctx, text) else LIKELY
    score = _best_score(ctx, text)
    return score if score >= least else 0


def _wish(ctx: RunContext, text: str) -> float:
    guess = requests_in(ctx, text)
    return guess[0] if guess else 0


def _best_score(ctx: RunContext, text: str) -> float:
    documents, rights = ctx.resources.documents, ctx.rights
    found = documents.search(documents.readable(rights), text, rights, ctx.gate.embedder, 1, _GLANCE)
    return found[0].score if found else 0


def _may_be_for_database(ctx: RunContext, text: str) -> bool:
    """A statement that only sets the scene, such as "My manager is away.", is not."""
    if asks_for_a_rule(text):
        return _asks_for_rows(ctx, text)
    if _OWN_CASE.match(text) or _STATEMENT.fullmatch(text):
        return False
    return bool(_COUNTED_OR_LISTED.search(text)) or _sounds_like_a_query(text) or _uses_stored_words(ctx, text)


def _asks_for_rows(ctx: RunContext, text: str) -> bool:
    """What is counted or listed decides: "how many staff", but not "how many days do staff get"."""
    asked = _COUNTED_OR_LISTED.search(text)
    if not asked or asked["rule"]:
        return False
    head = asked["what"].split()[-1]
    return head.lower() == "people" or ctx.resources.retriever.concerns_data(head, ctx.rights)


def _continues_a_query(ctx: RunContext, text: str) -> bool:
    last = ctx.history[-1].answer.parts if ctx.history else ()
    return bool(_FRAGMENT.match(text)) and any(part.query for part in last)


def _sounds_like_a_query(text: str) -> bool:
    listing = _COUNTED_OR_LISTED.search(text)
    asks = _ASKS_FOR_A_RECORD.search(text) or names_period(text) or (listing and listing["all"])
    return bool(asks) and not _OWN_CASE.search(text)


def _uses_stored_words(ctx: RunContext, text: str) -> bool:
    """The name of a table or a column, or a value such as a person's name."""
    resources, rights = ctx.resources, ctx.rights
    return resources.retriever.concerns_data(text, rights) or any(
        mention.candidates[0].sure for mention in resources.names.link(text, rights).mentions
    )
