"""The rows that a query has and did not have at its last run."""

from collections.abc import Sequence
from dataclasses import replace

from agent.answers.parts import Words, part_for
from agent.answers.references import identifiers
from agent.core.answer import Answer, Draft
from agent.core.errors import Refused
from agent.core.files import digest
from agent.core.schedules import Reading, Watch
from agent.flows.context import RunContext
from agent.flows.watching.running import evidence_for
from agent.text.inflection import counted

MAX_ROWS = 10_000
_DIGEST_LENGTH = 12


def new_rows_answer(ctx: RunContext, watch: Watch, drafts: Sequence[Draft], last_state: str | None) -> Answer:
    """The state is a digest of each row's key."""
    if len(drafts) != 1:
        raise Refused("An alert on new rows watches one result.")
    evidence = evidence_for(ctx, drafts[0], MAX_ROWS)
    table, names = evidence.table, identifiers(evidence.table.names)
    if table.truncated:
        raise Refused(f"An alert can watch {MAX_ROWS:,} rows, and this has more. Limit it to the last 30 days or so.")
    if not set(watch.key) <= set(names):
        raise Refused(f"The key must be among the result's columns: {', '.join(names)}.")
    columns = [names.index(name) for name in watch.key or names]
    keys = [digest([str(row[at]) for at in columns])[:_DIGEST_LENGTH] for row in table.rows]
    known = set(keys if last_state is None else last_state.split())
    new = tuple(row for row, key in zip(table.rows, keys, strict=True) if key not in known)
    # A table that is empty while it is being rebuilt must not make all of its rows new again.
    state = " ".join(dict.fromkeys((*keys, *(last_state or "").split())))[: 2 * MAX_ROWS * (_DIGEST_LENGTH + 1)]
    if last_state is None:
        known_rows = f"It has {counted(len(keys), 'row')} now, and I will tell you only of others."
        words = Words(known_rows if keys else "It has no rows now.", told=True)
    else:
        words = Words(f"There {'is' if len(new) == 1 else 'are'} {counted(len(new), 'new row')}.")
        evidence = replace(evidence, table=table.model_copy(update={"rows": new}))
    part = part_for(evidence, words).model_copy(update={"chart": None})
    return Answer(status="answered", parts=(part,), reading=Reading(state=state or "-", is_news=bool(new)))
