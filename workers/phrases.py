"""The few whole messages that are not questions. Anything else, however like them, is for the model to read."""

import re

from agent.core.answer import Draft

_STOP = re.compile(r"(please )?(stop|cancel|abort|never ?mind|nvm)( (it|that|this))?( please)?")
_THANKS = (
    r"(many )?thanks( a lot| so much| again)?|thank you( so much| very much)?|thx|cheers|"
    r"merci|danke|gracias|grazie|obrigad[oa]|bedankt|спасибо|ありがとう|谢谢|🙏|🎉|:pray:|:tada:"
)
_ASSENT = r"ok|okay|got it|(that's )?(great|perfect)|👍|:\+1:|:thumbsup:"
_YES = re.compile(rf"(?=.*(yes|yep|sure|confirm|{_ASSENT}))((yes|yep|sure|confirm|please|{_ASSENT}|{_THANKS}) ?)+")
_NO = re.compile(rf"(no|nope)( ({_THANKS}))?")
_SKIN_TONE = re.compile("[\U0001f3fb-\U0001f3ff]|:skin-tone-\\d:")
_ONLY_THANKS = re.compile(rf"(({_THANKS}) ?)+")
_THANKS_OR_ASSENT = re.compile(rf"(({_THANKS}|{_ASSENT}) ?)+")
_FENCED = re.compile(r"```(?:sql\s)?(.*)```|`([^`]*)`", re.I | re.S)
_MAX_LENGTH = 120
WAS_WRONG = "\nThe last answer was wrong: "
"""Joins a question and the reason for which it is asked again."""


def _is(form: re.Pattern[str], text: str) -> bool:
    plain = re.sub(r"[\s,.!]+", " ", _SKIN_TONE.sub("", text.lower().replace("’", "'")))
    return len(text) <= _MAX_LENGTH and bool(form.fullmatch(plain.strip()))


def is_stop(text: str) -> bool:
    return _is(_STOP, text)


def is_thanks(text: str) -> bool:
    """Thanks, or a word of assent such as "ok"."""
    return _is(_THANKS_OR_ASSENT, text)


def is_only_thanks(text: str) -> bool:
    """It cannot be a yes."""
    return _is(_ONLY_THANKS, text)


def is_yes(text: str) -> bool:
    return _is(_YES, text)


def is_no(text: str) -> bool:
    return _is(_NO, text)


def as_first_asked(text: str) -> str:
    return text.partition(WAS_WRONG)[0]


def typed_draft(text: str) -> Draft:
    """People paste SQL with its code fence."""
    fenced = _FENCED.fullmatch(text)
    return Draft(sql=(fenced[1] or fenced[2] or "").strip() if fenced else text)
