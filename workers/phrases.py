"""Messages that are not questions."""

import re

_STOP = re.compile(r"(please )?(stop|cancel|abort|never ?mind|nvm)( (it|that|this))?( please)?")
_PRAISE = (
    "thanks|thank you|thank u|thx|tnx|ty|cheers|great|perfect|nice|cool|awesome|brilliant|excellent|amazing|lovely|"
    "ok|okay|alright|i see|wow|lol|haha|got it|makes sense|good bot|good job|well done|"
    "appreciated|appreciate it|helpful|helps|"
    "merci|danke|gracias|grazie|obrigado|obrigada|bedankt|спасибо|ありがとう|谢谢"
)
_FILLER = "oh|ah|many|much|so|very|a lot|again|really|super|that|thats|this|is|was|askrow|bot|for the help"
_THANKS = re.compile(rf"(({_FILLER}) )*({_PRAISE})( ({_PRAISE}|{_FILLER}))*")
_EMOJI_CODE = re.compile(r":[a-z0-9_+'-]+:")
_MAX_LENGTH = 120
WAS_WRONG = "\nThe last answer was wrong: "
"""Joins a question and the reason for which it is asked again."""


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", re.sub("['’]", "", _EMOJI_CODE.sub(" ", text.lower()))))


def is_stop(text: str) -> bool:
    return len(text) <= _MAX_LENGTH and bool(_STOP.fullmatch(_words(text)))


def is_thanks(text: str) -> bool:
    """Thanks, praise, a bare "ok", or only emoji."""
    if len(text) > _MAX_LENGTH or "?" in text or not text.strip():
        return False
    words = _words(text)
    return not words or bool(_THANKS.fullmatch(words))


def may_be_a_reply(thanks: str) -> bool:
    words = _words(thanks)
    return bool(words) and not words.startswith(("thank", "thx"))


def as_first_asked(text: str) -> str:
    return text.partition(WAS_WRONG)[0]
