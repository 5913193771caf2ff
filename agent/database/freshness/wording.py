"""Findings about freshness, as sentences for a reader."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from agent.calendar.wording import day_name
from agent.database.freshness.freshness import Finding
from agent.text.formats import phrase, table_phrase
from agent.text.lists import listed

_MAX_NOTES = 3
_FAULTS = {
    "unique": "repeated values of {}",
    "unique_combination_of_columns": "repeated values of {}",
    "not_null": "missing values of {}",
    "accepted_values": "unexpected values of {}",
    "relationships": "values of {} that point to nothing",
}
_WORST_FIRST = ("late", "failed_test", "not_built", "unknown", "fresh")


def worst_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda one: (_WORST_FIRST.index(one.state), (one.since or one.checked_at)))


def notes_for(findings: Sequence[Finding], most: int = _MAX_NOTES) -> tuple[str, ...]:
    notes = list(dict.fromkeys(map(in_words, worst_first(findings))))
    if len(notes) <= most:
        return tuple(notes)
    return (*notes[: most - 1], f"There are {len(notes) - most + 1} more such findings about this data.")


def in_words(finding: Finding) -> str:
    data = f"data on {listed([*dict.fromkeys(table_phrase(table.name) for table in finding.tables)], limit=4)}"
    source = f"its source {finding.name}" if finding.name else "a source of it"
    day = day_name(finding.checked_at)
    if finding.state == "failed_test":
        where = f" in {finding.name}, which it is built from" if finding.name else ""
        columns = listed([phrase(name) for name in finding.columns])
        if columns and finding.test in _FAULTS:
            return f"The {data} may be wrong: on {day} a dbt test found {_FAULTS[finding.test].format(columns)}{where}."
        return f"The {data} may be wrong: on {day} a dbt test{f' of {columns}' * bool(columns)} failed{where}."
    if finding.state == "not_built":
        what = f"{finding.name}, which it is built from" if finding.name else "it"
        return f"The {data} may be out of date: dbt's run on {day} did not finish building {what}."
    if finding.state == "unknown":
        known = f"was last checked on {day}" if finding.since else f"could not be checked on {day}"
        return f"I cannot tell whether the {data} is up to date: {source} {known}."
    if finding.since is None:
        return f"The {data} may be incomplete: {source} had no load on record on {day}."
    if finding.state == "fresh":
        return f"For the {data}, {source} is on time: it last loaded on {_moment(finding.since)}."
    if datetime.now(UTC) - finding.checked_at < timedelta(hours=1):
        return f"The {data} may be incomplete: {source} has not loaded since {_moment(finding.since)}."
    since = _moment(finding.since)
    return f"The {data} may be incomplete: when last checked on {day}, {source} had not loaded since {since}."


def _moment(moment: datetime) -> str:
    return f"{day_name(moment)} at {moment:%H:%M %Z}"
