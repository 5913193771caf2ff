"""From a query for texts to the evidence of their themes.

check ─→ may a model read it? ─→ draw ─→ mask ─→ a model labels ─→ count ─→ Evidence
"""

from collections.abc import Sequence
from dataclasses import replace

from agent.core.answer import Draft
from agent.core.errors import BadQuery, QueryTimeout, Refused
from agent.database.checked import CheckedQuery
from agent.flows import queries
from agent.flows.context import RunContext
from agent.flows.queries import Outcome, PreparedQuery, QueryFailure
from agent.flows.texts.counting import caveats, table_of
from agent.flows.texts.drawing import blanks_of, groups_of
from agent.flows.texts.labelling import label
from agent.flows.texts.sample import choose
from agent.llm.prompt import Masked
from agent.pii import free_text
from agent.text.lists import listed

_MAX_TOKENS = 16_000
_LEAST_TOKENS = 1_000
_SHARE_OF_BUDGET = 0.4
"""Of the tokens that are left. The rest is for a second try, other queries and the reply."""
_PERSONAL_GROUPS = "The second column is personal. Group by a key, or by labels of your own with CASE."
_LIMITED = "The query has a limit, so these texts may not stand for the rest."


class NotRead(Exception):
    """Why texts were not read, for the asker and the model alike. It holds no stored value."""


def read(ctx: RunContext, draft: Draft, purpose: Masked, themes: Sequence[Masked] = ()) -> Outcome:
    """The outcome of a query for texts, with their themes in the place of its rows. Raises `NotRead`."""
    checked = queries.check(ctx, draft)
    if not isinstance(checked, PreparedQuery):
        return checked
    if len(checked.query.lineage) > 2:
        raise BadQuery("Select the text, and at most one more column, which sets groups apart.")
    _require_permission(ctx, checked.query)
    # One row is enough to find the query's errors, periods and warnings.
    outcome = queries.run_for_code(ctx, checked, rows=1)
    if not isinstance(outcome, PreparedQuery) or not outcome.evidence:
        return outcome
    query, evidence = outcome.query, outcome.evidence
    _require_permission(ctx, query)  # A migration may have changed what its columns are made of.
    ctx.seen.append(evidence.draft)
    grouped = len(query.lineage) == 2
    if grouped and ctx.gate.masking and evidence.table.headings[1].personal:
        raise BadQuery(_PERSONAL_GROUPS)
    try:
        filtered = outcome.filters.query if outcome.filters else query
        groups, blanks = groups_of(ctx, filtered), blanks_of(ctx, filtered)
    except (BadQuery, Refused, QueryTimeout) as error:
        return QueryFailure(outcome.draft, error, query)
    # Labels go into the names of columns, where nothing could tell an address from other words.
    if any(ctx.gate.scrub(group.label) != group.label for group in groups if isinstance(group.label, str)):
        raise BadQuery(_PERSONAL_GROUPS)
    if not groups:
        nothing = evidence.table.model_copy(update={"rows": (), "truncated": False})
        return replace(outcome, evidence=replace(evidence, table=nothing))
    texts = choose(ctx.gate, groups, _room(ctx))
    if not all(any(text.rows[at] for text in texts) for at in range(len(groups))):
        raise NotRead("Too few tokens were left to read the texts. Have `budget.tokens` raised.")
    labelled = label(ctx, texts, purpose, themes)
    if not labelled and ctx.budget.calls_left > 1:
        labelled = label(ctx, texts, purpose, themes)
    if not labelled:
        raise NotRead("The model did not sort the texts in a form that I can count, so I have no themes.")
    limited = [_LIMITED] * bool(query.tree.args.get("limit"))
    found = replace(
        evidence,
        draft=evidence.draft.model_copy(update={"themes": True}),
        table=table_of(groups, texts, labelled, grouped),
        warnings=(*caveats(groups, texts, grouped, blanks), *limited, *evidence.warnings),
        ordered=True,
        constants=frozenset(),
        totals=frozenset(),
    )
    return queries.concealed(ctx, replace(outcome, evidence=found))


def _require_permission(ctx: RunContext, query: CheckedQuery) -> None:
    if not ctx.shows_rows:
        raise NotRead("I cannot read texts for themes, because `privacy.show_rows = false` keeps all rows from models.")
    if not ctx.gate.masking:
        return
    closed = free_text.unlisted(query, 0, ctx.resources.databases[query.database])
    if closed is None:
        raise BadQuery("The text cannot be traced to its columns. Select it straight from its table.")
    if closed:
        raise NotRead(
            f"I may not send {listed([column.label for column in closed])} to a model, since free text can hold names "
            f"that masking misses. Whoever runs Askrow can allow it, with `free_text` in [databases.{query.database}]."
        )


def _room(ctx: RunContext) -> int:
    """The tokens that the texts may take. One call must be left for the reply."""
    if ctx.budget.calls_left < 2:
        raise NotRead("Too few model calls were left to read the texts. Have `budget.model_calls` raised.")
    left = ctx.budget.limits.tokens - ctx.budget.tokens
    room = min(_MAX_TOKENS, int(left * _SHARE_OF_BUDGET))
    return room if room >= _LEAST_TOKENS else 0
