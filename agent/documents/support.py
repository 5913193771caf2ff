"""Whether passages support what a model wrote, as far as code can tell."""

import re
from collections.abc import Sequence

from agent.text.figures import is_grounded

NOTHING = "NONE"
"""What a model is told to reply when the passages do not answer."""
_CITATION = re.compile(r"\s*\[(\d{1,3}(?:\s*,\s*\d{1,3})*)\]")
_ADDRESS = re.compile(r"(?:https?://|www\.)[^\s<>()\[\]]*[\w/]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_NO_ANSWER = re.compile(
    rf"^\W*{NOTHING}\b|^\W*$|(?i:^\W*none\W*$|\b(?:text|passages?) (?:\w+ )?(?:do(?:es)?(?: not|n['’]t)) \w+"
    r"|\bno (?:\w+ )?(?:information|mention)\b(?! is\b)|\bnot (?:\w+ )?(?:mentioned|specified|stated)\b)"
)


def declines(reply: str) -> bool:
    """An answer that cites a passage, and adds what the passages leave open, is still an answer."""
    sentences = re.split(r"(?<=[.\]])\s+(?=[A-Z])", reply)
    answering = any(_CITATION.search(each) and not _NO_ANSWER.search(each) for each in sentences)
    return not answering and bool(_NO_ANSWER.search(reply))


def cited(reply: str) -> list[int]:
    """The places of the cited passages, from 0."""
    return list(dict.fromkeys(int(number) - 1 for group in _CITATION.findall(reply) for number in group.split(",")))


def without_citations(reply: str) -> str:
    return _CITATION.sub("", reply).strip()


def fault(answer: str, evidence: Sequence[str]) -> str:
    """What is wrong with an answer that has lost its citations. Empty if nothing is."""
    # Braces would be taken for slots, whose figures are not checked.
    if not is_grounded(re.sub(r"[{}]", " ", answer), evidence):
        return "it has a figure that is not in the passages that it cites."
    if not all(any(address in text for text in evidence) for address in _ADDRESS.findall(answer)):
        return "it has an address that is not in the passages that it cites."
    return ""
