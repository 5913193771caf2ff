"""Noticing that a question is about something that the asker's role hides, which the model cannot know."""

from agent.core.errors import Restricted
from agent.database.rights import UNRESTRICTED
from agent.flows.context import RunContext
from agent.text.inflection import singular
from agent.text.words import words


def hidden_subject(ctx: RunContext) -> Restricted | None:
    """The refusal that a query for it would get, if the question names a hidden table or column."""
    if not ctx.rights.hide:
        return None
    asked = _stems(ctx.question.text)
    for database in ctx.resources.databases.values():
        visible = database.schema(ctx.rights).by_id
        for table in database.schema(UNRESTRICTED).tables:
            seen = visible.get(table.id)
            if seen is None:
                named = [table.columns[0].name] if table.columns and _stems(table.id.name) <= asked else []
            else:
                named = [c.name for c in table.columns if c not in seen.columns and _stems(c.name) <= asked]
            for column in named:
                try:
                    database.check(f"SELECT {database.quote(column)} FROM {database.table_sql(table.id)}", ctx.rights)
                except Restricted as refusal:
                    return refusal
    return None


def _stems(text: str) -> set[str]:
    return set(map(singular, words(text)))
