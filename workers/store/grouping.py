"""Reports that say the same, as one item of the curators' queue."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache

from agent.calendar.mentions import is_relative, names_a_date
from agent.text.terms import question_terms, terms
from agent.text.words import term_key, words
from workers.store.review import Filed, Report

_LEAST_LIKENESS = 0.6
"""Of the words that two questions have between them, the share that both have."""
_OF_PERIODS = frozenset(terms("day week month quarter year last past previous next current"))


def grouped(filed: Sequence[Filed]) -> list[list[Filed]]:
    """Of one kind, and in the order given, within a group too. The largest group is first."""
    groups: dict[Hashable, list[Filed]] = defaultdict(list)
    subjects: list[frozenset[str]] = []
    for each in filed:
        report = each.report
        groups[_nearest(report.question, subjects) if report.kind == "unanswered" else _key(report)].append(each)
    return sorted(groups.values(), key=len, reverse=True)


def _key(report: Report) -> Hashable:
    """The same lesson from two questions is two items, since each has a query to save."""
    taught = (term_key(report.lesson.term), term_key(report.lesson.text)) if report.lesson else None
    return taught, *(words(report.question) if report.wrong or not taught else ())


def _nearest(question: str, subjects: list[frozenset[str]]) -> frozenset[str]:
    """The subject of an earlier question that is like this one, or else its own, which is added."""
    own = _subject(question)
    for other in subjects:
        if len(own & other) >= _LEAST_LIKENESS * len(own | other):
            return other
    subjects.append(own)
    return own


@lru_cache(maxsize=2048)
def _subject(question: str) -> frozenset[str]:
    """What it asks about, whatever the period."""
    kept = (term for term in question_terms(question) if not (names_a_date(term) or is_relative(term)))
    return frozenset(kept) - _OF_PERIODS or frozenset([question.casefold()])
