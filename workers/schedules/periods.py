"""What becomes of a scheduled query's dates from run to run."""

import re
from collections.abc import Sequence
from datetime import date

from agent.calendar.calendar import Calendar
from agent.calendar.parameters import periods_of
from agent.core.answer import Draft
from agent.text.lists import listed

_DATE = re.compile(r"'(?:19|20)\d\d\b")
_KNOWN_TO_FIRST_RELEASE = re.compile(
    r"(?i)today|yesterday|(?:this|current|last|previous) (?:day|week|month|quarter|(?:fiscal )?year)"
    r"|(?:last|past) (?!complete|full|whole|calendar|fiscal)\w+ (?:day|week|month|quarter|year)s"
)


def dates_in_words(drafts: Sequence[Draft]) -> list[str]:
    """For the person who is asked to confirm a schedule."""
    moving = list(dict.fromkeys(f"“{words}”" for draft in drafts for words in _words(draft, moving=True).values()))
    said = [f"The dates of {listed(moving)} move with each run."] if moving else []
    if any(each.periods == "frozen" or _DATE.search(each.sql) or _words(each, moving=False) for each in drafts):
        said.append(f"The query {'also ' * bool(moving)}has fixed dates, which will be the same in every run.")
    return said


def for_any_release(draft: Draft) -> Draft:
    """A worker of the first release moves what it can read, and nothing if `today` is unset: so all or nothing."""
    moving = _words(draft, moving=True)
    is_read_rightly = (
        all(map(_KNOWN_TO_FIRST_RELEASE.fullmatch, moving.values()))
        and not any(
            name.endswith("_last") or (name not in draft.blanks and not isinstance(value, date))
            for name, value in draft.parameters.items()
        )
        and (draft.verified or f"'{draft.today}" not in draft.sql)
    )
    return draft if is_read_rightly or not draft.periods else draft.model_copy(update={"today": None})


def news_of_migration(question: str, stored: Sequence[Draft], ran: Sequence[Draft]) -> str:
    """What the owner of a schedule from the first release must know. Empty if it now does what was asked."""
    again = "Ask the question again, schedule the new answer, and cancel this one."
    if any(draft.periods == "frozen" for draft in ran):
        return (
            f"Your schedule for “{question}” has dates in its query that I cannot tie to a period, so they are now "
            f"fixed and the same in every run. Its earlier runs may have been wrong. Should the dates move? {again}"
        )
    before = " ".join((question, *(words for draft in stored for words in draft.blanks.values()))).lower()
    if "calendar" not in before and any("calendar" in words for draft in ran for words in draft.blanks.values()):
        return (
            f"Your schedule for “{question}” goes on using calendar quarters and years, though new questions get "
            f"fiscal ones. Do you want those? {again}"
        )
    return ""


def _words(draft: Draft, moving: bool) -> dict[str, str]:
    periods = periods_of(draft, Calendar(draft.today or date.today()))
    return {name: period.words for name, period in periods.items() if period.moves == moving}
