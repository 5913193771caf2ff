"""Catches queries that run but mislead. Linting is no part of the guard: nothing here refuses a query."""

from dataclasses import dataclass

from agent.core.errors import AskrowError
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.lint.counting import miscounts
from agent.lint.deprecation import deprecated_tables
from agent.lint.division import dropped_remainders, short_quotients, whole_averages, whole_divisions
from agent.lint.fan_out import fan_outs
from agent.lint.findings import Fault
from agent.lint.joins import unrelated_joins
from agent.lint.last_day import doubtful_ends, dropped_days
from agent.lint.linter import Linter
from agent.lint.not_in import lists_with_nulls
from agent.lint.sqlite import subtracted_dates
from agent.sql.splice import splice

REPAIRS = (subtracted_dates, whole_averages, short_quotients, whole_divisions, dropped_days, lists_with_nulls)
_OF_JOINS = (unrelated_joins, fan_outs, miscounts)
_OTHERS = (dropped_remainders, doubtful_ends, deprecated_tables)
FAULTS = (*_OF_JOINS, *_OTHERS)


@dataclass(frozen=True)
class Advice:
    sql: str
    """The query with what has one cure repaired, and otherwise as it was written."""
    mended: tuple[str, ...] = ()
    """Notes for the reader."""
    faults: tuple[Fault, ...] = ()


def advise(query: CheckedQuery, database: Database) -> Advice:
    linter = Linter(query, database)
    notes: list[str] = []
    # One kind at a time, since one repair can lie inside another's text.
    for check in REPAIRS:
        if repairs := linter.findings(check):
            sql = splice(linter.query.sql, (edit for repair in repairs for edit in repair.edits))
            try:
                linter = Linter(database.check(sql, query.rights, query.parameters), database)
            except AskrowError:
                continue
            notes += [repair.note for repair in repairs if repair.note]
    # A wrong join repeats rows too, and repairing it comes first.
    faults = next(filter(None, (linter.findings(check) for check in _OF_JOINS)), [])
    faults += [fault for check in _OTHERS for fault in linter.findings(check)]
    return Advice(linter.query.sql, tuple(dict.fromkeys(notes)), tuple(faults))
