"""Running a stored query on a later day, with its relative dates moved along."""

from datetime import date

from sqlglot import exp

from agent.answer import Draft
from agent.inquiry import Inquiry
from agent.saved.periods import names_a_date, period_in
from agent.splice import replacing, splice


def as_of_today(inquiry: Inquiry, draft: Draft) -> Draft:
    if draft.today in (None, inquiry.today):
        return draft
    query = inquiry.resources.databases.check(draft.sql, inquiry.rights, draft.parameters, draft.database)
    stale = [each for each in query.tree.find_all(exp.Literal) if each.is_string and each.name == str(draft.today)]
    sql = splice(query.sql, (edit for each in stale if (edit := replacing(each, f"'{inquiry.today}'"))))
    moved = {"today": inquiry.today}
    for blank, typed in draft.blanks.items():
        if period := period_in(typed, inquiry.today, inquiry.resources.settings.answers):
            moved |= {f"{blank}_start": period.start, f"{blank}_end": period.end, blank: period.start}
    parameters = {
        name: moved.get(name, value) if isinstance(value, date) else value for name, value in draft.parameters.items()
    }
    # A model's account of the dates is true only for the day on which it was written.
    dated = {name: "" for name in ("says", "if_empty") if stale and names_a_date(getattr(draft, name))}
    return draft.model_copy(
        update={"sql": sql, "parameters": parameters, "today": inquiry.today, "measure": "", **dated}
    )
